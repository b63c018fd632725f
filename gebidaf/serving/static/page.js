"use strict";

const CHARACTERS_AROUND = 160;
const byId = (id) => document.getElementById(id);
const say = (message) => { byId("status").textContent = message; };

// Strings are appended as text nodes, so that markup in a user's text stays text.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// `points` is the text as code points, which is what the API's offsets count.
function answerItem(answer, points) {
  const from = Math.max(answer.start - CHARACTERS_AROUND, 0);
  const to = answer.end + CHARACTERS_AROUND;
  let before = points.slice(from, answer.start).join("");
  let after = points.slice(answer.end, to).join("");
  if (from > 0) before = before.replace(/^\S*/, "…");
  if (to < points.length) after = after.replace(/\S*$/, "…");
  const span = points.slice(answer.start, answer.end).join("");
  const meter = element("meter", { value: answer.score });
  const score = element("span", { className: "score" }, meter, answer.score.toFixed(2));
  return element("li", {},
    element("div", { className: "row" }, element("strong", {}, answer.text), score),
    element("p", {}, before, element("mark", {}, span), after));
}

function showHeatMap(attention, best) {
  const columns = attention.context_words.map((word, index) => {
    const [start, end] = attention.offsets[index];
    const inAnswer = start >= best.start && end <= best.end;
    return element("th", { scope: "col" }, element(inAnswer ? "mark" : "span", {}, word));
  });
  const rows = attention.weights.map((weights, row) => {
    const word = attention.question_words[row];
    const peak = Math.max(...weights);
    return element("tr", {}, element("th", { scope: "row" }, word), ...weights.map((weight, index) => {
      const title = `${word} → ${attention.context_words[index]}: ${weight.toFixed(3)}`;
      const cell = element("td", { title });
      cell.style.setProperty("--heat", `${Math.round(100 * weight / peak)}%`);
      return cell;
    }));
  });
  const corner = element("td", { className: "corner" });
  byId("heat").replaceChildren(element("tr", {}, corner, ...columns), ...rows);
  const marked = byId("heat").querySelector("mark")?.parentElement;
  byId("heat-box").scrollLeft = (marked?.offsetLeft ?? 0) - byId("heat-box").clientWidth / 2;
}

async function ask(event) {
  event.preventDefault();
  const context = byId("context").value;
  const query = { question: byId("question").value, context, top_k: 3, attention: true };
  if (byId("always").checked) query.min_score = 0;
  byId("ask").disabled = byId("results").hidden = true;
  say("Reading…");
  try {
    const response = await fetch("answer", {
      method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(query),
    });
    const body = await response.json();
    if (!response.ok) return say(`Not answered: ${body.detail}.`);
    if (!body.answers.length) return say("No answer found in this text.");
    const points = Array.from(context);
    say("");
    byId("results").hidden = false;
    byId("answers").replaceChildren(...body.answers.map((answer) => answerItem(answer, points)));
    showHeatMap(body.attention, body.answers[0]);
  } catch {
    say("The server did not answer. Is it still running?");
  } finally {
    byId("ask").disabled = false;
  }
}

async function open(file) {
  if (!file) return;
  const text = await file.text();
  if (/[\0\ufffd]/.test(text)) return say(`${file.name} is not UTF-8 text; save it as such.`);
  byId("context").value = text;
  byId("question").focus();
  say("");
}

byId("form").addEventListener("submit", ask);
byId("file").addEventListener("change", (event) => open(event.target.files[0]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  open(event.dataTransfer.files[0]);
});
