// What happens when the user opens documents and asks.

import { Collection, ServerError } from "./client.js";
import { LatestTask, byId, counted, say } from "./dom.js";
import { droppedFiles, pickedFiles } from "./files.js";
import { showHeatMap } from "./heat_map.js";
import { showAnswers, showDocuments } from "./lists.js";
import { Viewer } from "./viewer.js";

const MAX_FILE_BYTES = 32 * 2 ** 20;
const LEAST_SCORE_SHOWN = 0.01; // of an answer after the best one
const PATIENCE_MS = 10000;
const EXAMPLE = {
  text: "The lido on Mill Lane opened in 1932. Its pool is fifty metres long, and is heated by the "
    + "bakery next door.\n\nIn summer the pool opens at six. A day ticket costs four pounds.",
  question: "How much does a day ticket cost?",
};

const collection = new Collection();
const viewer = new Viewer(collection);
const asking = new LatestTask();
const opening = new LatestTask();
let openingSignal = opening.restart();
let changes = Promise.resolve(); // changes to the collection run one after another

// Runs an action, and shows its failure in a status line. An aborted action has not failed.
async function reporting(statusId, action) {
  try {
    await action();
  } catch (error) {
    if (error.name === "AbortError") return;
    const sentence = error.message.replace(/^./, (first) => first.toUpperCase()).replace(/([^.?])$/, "$1.");
    say(statusId, sentence, "error");
  }
}

function listDocuments() {
  showDocuments(collection, viewer.name, (name) => reporting("loading", () => goTo(name)), closeDocument);
}

async function view(name, answer) {
  await viewer.show(name, answer);
  byId("editor").hidden = !byId("context").value; // a text that was not yet asked stays in view
  listDocuments();
}

// On a small screen the document lies below the answers, so the page and the focus move there.
async function goTo(name, answer) {
  await view(name, answer);
  if (!byId("back").offsetParent) return;
  byId("sheet").focus({ preventScroll: true });
  byId("viewer").scrollIntoView();
}

function showEditor() {
  viewer.close();
  byId("editor").hidden = false;
  listDocuments();
}

// Answers belong to one question and one set of documents, and go when either changes.
function clearAnswers() {
  byId("answers").replaceChildren();
  byId("cancel").hidden = byId("attention").hidden = true;
  viewer.unmark();
  say("status", "");
  return asking.restart();
}

// Queues a change to the collection. It may return the name of a document to show.
function change(action) {
  changes = changes.then(() => reporting("loading", async () => {
    let name;
    try {
      say("loading", "");
      name = await action();
    } finally {
      byId("stop").hidden = true;
      listDocuments();
    }
    if (!name && collection.documents.has(viewer.name)) return;
    name ??= collection.documents.keys().next().value;
    await (name ? view(name) : showEditor());
  }));
}

async function addFiles(files, signal) {
  let first, added = 0;
  byId("stop").hidden = false;
  for (const [index, { name, read }] of files.entries()) {
    say("loading", `Opening ${name} (${index + 1} of ${files.length})…`, "busy");
    try {
      const file = await read();
      if (file.size > MAX_FILE_BYTES) throw new Error("it is over the limit of 32 MiB");
      // Reading it here tells a file that cannot be read from a server that cannot be reached.
      await file.slice(0, 1).arrayBuffer();
      await collection.add(name, file, signal);
      first ??= name;
      added += 1;
    } catch (error) {
      if (signal.aborted) break;
      if (error instanceof ServerError && [0, 503].includes(error.status)) throw error;
      // An earlier version must not answer in place of the one that could not be read.
      if (collection.documents.has(name)) await collection.remove(name);
      collection.skipped.set(name, error.message);
    }
    if (index % 10 === 0) listDocuments();
  }
  say("loading", added === files.length && added ? "" : `Opened ${added} of ${counted(files.length, "file")}.`);
  return first;
}

function openFiles(files) {
  const signal = openingSignal;
  clearAnswers();
  change(async () => addFiles(await files, signal));
  byId("question").focus({ preventScroll: true });
}

function closeDocument(name) {
  clearAnswers();
  change(() => collection.remove(name));
  byId("open-files").focus({ preventScroll: true });
}

// The typed text becomes a document like the others.
async function addTypedText() {
  const text = byId("context").value;
  if (!text.trim()) return;
  let name = "Pasted text.txt";
  for (let number = 2; collection.documents.has(name); number++) name = `Pasted text ${number}.txt`;
  const first = await addFiles([{ name, read: () => new Blob([text]) }], openingSignal);
  if (first) byId("context").value = "";
  return first;
}

async function findAnswers(question, signal) {
  if (byId("context").value) change(addTypedText);
  await changes;
  signal.throwIfAborted();
  if (!collection.documents.size) return say("status", "Open a document or paste a text first.");
  let reply = await collection.ask({ question, top_k: 3, attention: true }, signal);
  const isGuess = reply.answers.length === 0;
  if (isGuess) reply = await collection.ask({ question, min_score: 0, attention: true }, signal);
  signal.throwIfAborted();
  const [best] = reply.answers;
  say("status", isGuess ? "No answer found in these documents." : `Best answer: ${best.text}`, isGuess ? "" : "spoken");
  const likely = reply.answers.filter((answer) => answer === best || answer.score >= LEAST_SCORE_SHOWN);
  showAnswers(likely, isGuess, (answer) => reporting("status", () => goTo(answer.source, answer)));
  showHeatMap(reply.attention, best);
  if (!best) return;
  byId("asking").scrollIntoView({ block: byId("back").offsetParent ? "start" : "nearest" });
  await view(best.source, best);
}

async function ask(event) {
  event.preventDefault();
  const signal = clearAnswers();
  say("status", "Reading…", "busy");
  byId("cancel").hidden = false;
  // A phone's keyboard would cover the answers.
  if (matchMedia("(pointer: coarse)").matches) byId("ask").focus();
  const timer = setTimeout(() => {
    if (!signal.aborted) say("status", "No reply yet. The text is long, or the server is busy or stuck.", "busy");
  }, PATIENCE_MS);
  await reporting("status", () => findAnswers(byId("question").value, signal));
  clearTimeout(timer);
  if (!signal.aborted) byId("cancel").hidden = true;
}

function cancel() {
  clearAnswers();
  say("status", "Cancelled.");
  byId("question").focus();
}

function stopOpening() {
  openingSignal = opening.restart();
  change(() => collection.open(openingSignal)); // the server may have taken the last file
  byId("open-files").focus();
}

const clicks = {
  "open-files": () => byId("file").click(),
  "open-folder": () => byId("folder").click(),
  paste() {
    showEditor();
    byId("context").focus();
  },
  example() {
    byId("context").value = EXAMPLE.text;
    byId("question").value = EXAMPLE.question;
    byId("question").focus();
    byId("form").requestSubmit();
  },
  "close-all"() {
    clearAnswers();
    openingSignal = opening.restart();
    change(() => collection.clear());
    byId("open-files").focus();
  },
  back() {
    (byId("answers").querySelector("[aria-current=true]") ?? byId("question")).focus({ preventScroll: true });
    byId("asking").scrollIntoView();
  },
  earlier: () => reporting("status", () => viewer.showEarlier()),
  later: () => reporting("status", () => viewer.showLater()),
  stop: stopOpening,
  cancel,
};
for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
byId("form").addEventListener("submit", ask);

for (const input of [byId("file"), byId("folder")]) {
  input.addEventListener("change", () => {
    openFiles(pickedFiles(input.files));
    input.value = ""; // otherwise picking the same file again is no change
  });
}

const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
document.addEventListener("dragover", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  openFiles(droppedFiles(event.dataTransfer));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !byId("cancel").hidden) cancel();
  if (event.key === "/" && !event.target.matches("input, textarea") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    byId("question").focus();
    byId("question").select();
  }
});

change(() => collection.open(openingSignal));
