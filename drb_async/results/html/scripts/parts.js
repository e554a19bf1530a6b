// Pieces that several views share.

const heading = (...children) => el("h1", { tabindex: -1 }, children);
const note = (...children) => el("p", { class: "note" }, children);
const notice = (...children) => el("p", { class: "notice" }, children);
const causeOf = (cause) => run.causes[cause] ?? cause;

// `options` are pairs of a value and its text.
function choice(label, options, chosen, choose) {
  const list = options.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  const select = el("select", { "data-control": label, change: () => choose(select.value) }, list);
  return el("label", {}, el("span", {}, label), select);
}

// `items` are triples of a text, an address and whether it is the current one.
const tabs = (label, items, kind = "tabs") =>
  el(
    "nav",
    { class: kind, "aria-label": label },
    items.map(([text, href, current]) =>
      el("a", { href, "data-control": text, "aria-current": current }, text),
    ),
  );

function figureCard(title, text, notes, state = "") {
  const lines = notes.filter(Boolean).map((line) => el("dd", {}, line));
  return el("div", {}, el("dt", {}, title), el("dd", { class: `big ${state}` }, text), lines);
}

const cellNote = (cell) => (cell.state === "unfinished" ? causeOf(cell.note) : cell.note);

const unfinishedNotice = (cell) =>
  notice(
    `This score is unfinished, so it counts in no figure. ${cellNote(cell)}. `,
    el("a", { href: address("failures") }, "See what to do"),
    ".",
  );

const costMark = (text) => el("b", { class: "cost" }, `−${text}`);
const scoredHeading = (title, score) =>
  el("h2", {}, el("bdi", {}, title), " ", el("span", { class: "score" }, score));

// The criteria that lost the most. Each has its `cost` as text, and a line `about` it.
function lossCards(losses) {
  const card = ({ criterion, task, href, about, cost }) =>
    el("li", {}, costMark(cost), el("div", {}, quoted("a", criterion, task, { href }), note(about)));
  return el("ol", { class: "losses" }, losses.map(card));
}

// One agent's figure on one task, which leads to what lies behind it.
function figureCell(grid, agent, task) {
  const cell = rowOf(grid, agent)?.cells[task.key];
  if (!cell) return el("td");
  const href = address("report", { agent, task: task.key, tab: panels.get(grid.family)?.tab });
  return el("td", { class: cell.state }, el("a", { href, title: cellNote(cell) }, cell.text));
}

function taskCell(task, href) {
  const words = [el("b", {}, task.id), " ", quoted("span", task.opening, task)];
  const line = el(href ? "a" : "span", { href, title: task.opening }, words);
  return el("th", { scope: "row", class: "label task" }, line);
}

function scrollingTable(label, kind, head, rows) {
  const table = el("table", { class: kind }, el("thead", {}, el("tr", {}, head)), el("tbody", {}, rows));
  return el("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, table);
}

const column = (text, kind) => el("th", { scope: "col", class: kind }, text);
