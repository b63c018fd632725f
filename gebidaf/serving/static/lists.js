// The lists of documents and of answers.

import { byId, counted, element } from "./dom.js";

export function showDocuments({ documents, skipped }, currentName, onOpen, onClose) {
  const focused = document.activeElement.closest("#documents .open")?.title;
  byId("documents").replaceChildren(...Array.from(documents.values(), ({ name, characters, pages }) => {
    const size = pages ? counted(pages, "page") : counted(characters, "character");
    const open = element("button", { className: "open", title: name, onclick: () => onOpen(name) },
      element("span", { className: "name" }, name), element("span", { className: "hint" }, size));
    open.setAttribute("aria-current", name === currentName);
    const close = element("button", { className: "close", title: `Close ${name}`, onclick: () => onClose(name) }, "×");
    close.setAttribute("aria-label", close.title);
    return element("li", {}, open, close);
  }));
  if (focused) [...byId("documents").querySelectorAll(".open")].find(({ title }) => title === focused)?.focus();
  byId("count").textContent = documents.size || "";
  byId("empty").hidden = documents.size > 0;
  byId("close-all").hidden = documents.size + skipped.size === 0;

  byId("skipped").hidden = skipped.size === 0;
  byId("skipped").querySelector("summary").textContent = `${counted(skipped.size, "file")} not read`;
  byId("skipped").querySelector("ul").replaceChildren(...Array.from(skipped, ([name, reason]) =>
    element("li", {}, reason.includes(name) ? reason : `${name}: ${reason}`)));
}

// With `isGuess`, the reader found no answer, and the passage is shown without naming one.
export function showAnswers(answers, isGuess, onChoose) {
  const cards = answers.map((answer, rank) => {
    const score = element("span", { className: "score", title: "How likely this is the exact answer" },
      element("meter", { value: answer.score }), `${Math.round(100 * answer.score)}%`);
    const place = `${answer.source}, ${answer.page ? `page ${answer.page}` : `line ${answer.line}`}`;
    const card = element("button", { className: isGuess ? "answer guess" : "answer" },
      element("span", { className: "row" }, element("strong", {}, isGuess ? "Closest passage" : answer.text), score),
      element("span", { className: "sentence" }, ...markedSentence(answer)),
      element("span", { className: "place hint" }, place));
    card.setAttribute("aria-current", rank === 0);
    card.onclick = () => {
      for (const other of cards) other.setAttribute("aria-current", other === card);
      onChoose(answer);
    };
    return card;
  });
  byId("answers").replaceChildren(...cards.map((card) => element("li", {}, card)));
}

// A text that stands twice in its sentence is marked only in the document, where offsets place it.
function markedSentence({ sentence, text }) {
  const parts = sentence.split(text);
  return parts.length === 2 ? [parts[0], element("mark", {}, text), parts[1]] : [sentence];
}
