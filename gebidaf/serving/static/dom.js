// Small helpers for building the page.

export const byId = (id) => document.getElementById(id);

// Strings are appended as text nodes, so that markup in a user's text stays text.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// `tone` is "", "busy" or "error", and sets how the line looks.
export function say(id, message, tone = "") {
  byId(id).textContent = message;
  byId(id).dataset.tone = tone;
}

// Of overlapping tasks of one kind only the last counts: starting one aborts the one before.
export class LatestTask {
  #controller = new AbortController();

  restart() {
    this.#controller.abort();
    this.#controller = new AbortController();
    return this.#controller.signal;
  }
}
