// Shows a part of a document, with an answer marked in it.

import { LatestTask, byId, element } from "./dom.js";

const STRETCH_CHARS = 30000;

export class Viewer {
  name = null; // of the document on show
  #collection;
  #task = new LatestTask();
  #start = 0;
  #end = 0;
  #answer = null; // marked, or about to be

  constructor(collection) {
    this.#collection = collection;
  }

  close() {
    this.#task.restart();
    this.name = null;
    byId("viewer").hidden = true;
  }

  unmark() {
    if (this.#answer) this.#task.restart();
    this.#answer = null;
    const mark = byId("text").querySelector("mark");
    mark?.replaceWith(...mark.childNodes);
  }

  async show(name, answer) {
    this.#answer = answer;
    const start = Math.max((answer?.start ?? 0) - STRETCH_CHARS / 2, 0);
    const { nodes, end } = await this.#fetch(name, start, STRETCH_CHARS, answer);
    [this.name, this.#start, this.#end] = [name, start, end];
    byId("title").textContent = name;
    byId("text").replaceChildren(...nodes);
    byId("viewer").hidden = false;
    this.#offerMore();
    const sheet = byId("sheet");
    const mark = sheet.querySelector("mark");
    sheet.scrollTop = mark ? mark.offsetTop - sheet.clientHeight / 3 : 0;
  }

  async showEarlier() {
    const start = Math.max(this.#start - STRETCH_CHARS, 0);
    const { nodes } = await this.#fetch(this.name, start, this.#start - start);
    const sheet = byId("sheet");
    const belowTop = sheet.scrollHeight - sheet.scrollTop;
    this.#start = start;
    byId("text").prepend(...nodes);
    this.#offerMore();
    sheet.scrollTop = sheet.scrollHeight - belowTop;
  }

  async showLater() {
    const { nodes, end } = await this.#fetch(this.name, this.#end, STRETCH_CHARS);
    this.#end = end;
    byId("text").append(...nodes);
    this.#offerMore();
  }

  #offerMore() {
    byId("earlier").hidden = this.#start === 0;
    byId("later").hidden = this.#end >= this.#collection.documents.get(this.name).characters;
  }

  async #fetch(name, start, length, answer) {
    const stretch = await this.#collection.read(name, start, length, this.#task.restart());
    const points = Array.from(stretch.text); // offsets count code points
    const end = start + points.length;

    // The text between two offsets, with a rule where each page starts.
    const nodesOf = (from, to) => {
      const nodes = [];
      stretch.page_starts.forEach((pageStart, index) => {
        if (pageStart < from || pageStart >= to) return;
        const rule = element("span", { className: "page" });
        rule.dataset.page = index + 1;
        nodes.push(points.slice(from - start, pageStart - start).join(""), rule);
        from = pageStart;
      });
      return [...nodes, points.slice(from - start, to - start).join("")];
    };
    if (!answer) return { nodes: nodesOf(start, end), end };
    const mark = element("mark", {}, ...nodesOf(answer.start, answer.end));
    return { nodes: [...nodesOf(start, answer.start), mark, ...nodesOf(answer.end, end)], end };
  }
}
