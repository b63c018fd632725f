// The attention as a grid that can be read by pointer, touch and arrow keys.

import { byId, element } from "./dom.js";

const percent = (weight) => `${(100 * weight).toFixed(1)}%`;
const table = byId("heat");
let selected = null;

export function showHeatMap(attention, best) {
  byId("attention").hidden = !attention?.weights.length;
  if (byId("attention").hidden) return;
  const inAnswer = attention.offsets.map(([start, end]) => start < best.end && end > best.start);
  const columns = attention.context_words.map((word, column) =>
    element("th", { scope: "col" }, element(inAnswer[column] ? "mark" : "span", {}, word)));
  const peak = attention.weights.reduce((most, weights) => Math.max(most, ...weights), 0);
  const rows = attention.weights.map((weights, row) => {
    const word = attention.question_words[row];
    return element("tr", {}, element("th", { scope: "row" }, word), ...weights.map((weight, column) => {
      const title = `${word} → ${attention.context_words[column]}: ${percent(weight)}`;
      const cell = element("td", { title, tabIndex: -1 });
      // The square root keeps small weights visible beside the largest.
      cell.style.setProperty("--heat", percent(Math.sqrt(weight / peak)));
      return cell;
    }));
  });
  table.replaceChildren(
    element("thead", {}, element("tr", {}, element("th", { scope: "row" }), ...columns)),
    element("tbody", {}, ...rows));
  byId("heat-peak").textContent = percent(peak);
  select(rows[0].cells[1 + Math.max(inAnswer.indexOf(true), 0)]);
  centre();
}

// One cell is in the tab order, so that Tab passes the whole grid in one step.
function select(cell) {
  if (selected) selected.tabIndex = -1;
  selected = cell;
  selected.tabIndex = 0;
  byId("heat-value").value = cell.title;
}

function centre() {
  byId("heat-box").scrollLeft = selected.offsetLeft - byId("heat-box").clientWidth / 2;
}

byId("attention").addEventListener("toggle", centre);
for (const type of ["focusin", "pointerover"]) {
  table.addEventListener(type, ({ target }) => target.matches("td") && select(target));
}
table.addEventListener("keydown", (event) => {
  const { cellIndex, parentElement: row } = event.target;
  const next = {
    ArrowLeft: row.cells[Math.max(cellIndex - 1, 1)],
    ArrowRight: row.cells[cellIndex + 1],
    ArrowUp: row.previousElementSibling?.cells[cellIndex],
    ArrowDown: row.nextElementSibling?.cells[cellIndex],
    Home: row.cells[1],
    End: row.lastElementChild,
  };
  if (!(event.key in next)) return;
  event.preventDefault();
  next[event.key]?.focus({ preventScroll: true });
  next[event.key]?.scrollIntoView({ block: "nearest", inline: "nearest" });
});
