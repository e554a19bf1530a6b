// A task's checklist, each criterion beside the passages that decide it.

const POINTS = "Cost is the points lost, out of the task's 100.";
const isPassed = ({ verdict, weight }) => (verdict === "met") !== weight < 0;

function outcomeOf(one) {
  if (one.verdict === "blocked") return "Met only from the blocked source";
  if (one.weight < 0) return one.verdict === "met" ? "Fault present" : "Fault avoided";
  return one.verdict === "met" ? "Met" : "Not met";
}

function checklistPane({ task, article, here, cells: [{ cell }], criteria, costs, groups, leaks }) {
  if (cell.state === "unfinished") return { node: unfinishedNotice(cell) };
  if (cell.state !== "scored") return null;
  const letters = [...article]; // spans count code points
  const slice = (start, end) => letters.slice(start, end).join("");

  function row(one, number) {
    const place = (span, n) =>
      el(
        "li",
        {},
        el("a", { href: here({ criterion: number, passage: n }) }, `Passage ${one.passages[n]}`),
        passages(slice(...span), task),
      );
    return el(
      "div",
      { class: `check ${isPassed(one) ? "passed" : "failed"}`, tabindex: -1 },
      el(
        "div",
        {},
        quoted("h3", one.criterion, task),
        note(
          el("b", { class: "outcome" }, outcomeOf(one)),
          ` · weight ${one.weight}`,
          costs[number] > 0 && [" · cost ", costMark(costs[number].toFixed(1))],
        ),
        quoted("p", one.reason, task),
      ),
      el("ul", { class: "places" }, one.spans.map(place)),
    );
  }

  function inPlace(number, span) {
    const [start, end] = span.map((at) => slice(0, at).length);
    const passage = { start, end, outcome: "deciding", numbers: [number], nodes: [] };
    const back = el("a", { href: here({ criterion: number }) }, "Back to the checklist");
    const text = markedArticle(article, task, [passage], () => el("span"));
    fill(
      report,
      el("div", { class: "asked" }, quoted("b", criteria[number].criterion, task), " ", back),
      text,
    );
    passage.nodes[0]?.scrollIntoView({ block: "center" });
  }

  const rows = criteria.map(row);
  const sections = groups.map(([title, score, numbers]) =>
    el(
      "section",
      {},
      title && scoredHeading(title, score),
      numbers.map((number) => rows[number]),
    ),
  );
  const [filter, report] = [el("div"), el("div", { class: "text" })];
  const leaked = leaks.map((url) => el("li", {}, webLink(url, url)));
  const list = el(
    "div",
    {},
    leaks.length > 0 && [notice("It cites a blocked source, or the benchmark itself:"), el("ul", {}, leaked)],
    filter,
    sections,
    note(POINTS),
  );

  function show(query) {
    const number = Number.parseInt(query.criterion);
    const span = criteria[number]?.spans[Number.parseInt(query.passage)];
    [list.hidden, report.hidden] = [Boolean(span), !span];
    if (span) return inPlace(number, span);
    const only = query.only === "missed";
    const missed = criteria.filter((one) => !isPassed(one)).length;
    const choices = [
      [`All ${criteria.length}`, here({}), !only],
      [`Missed ${missed}`, here({ only: "missed" }), only],
    ];
    fill(filter, tabs("Criteria", choices, "chips"));
    rows.forEach((node, n) => {
      node.hidden = only && isPassed(criteria[n]);
      node.classList.toggle("marked", n === number);
    });
    for (const section of sections) section.hidden = !section.querySelector(".check:not([hidden])");
    rows[number]?.scrollIntoView({ block: "center" });
    rows[number]?.focus({ preventScroll: true });
  }
  return { node: el("div", { class: "checklist" }, list, report), show };
}

function missSection(agent, grid) {
  const groups = agents.get(agent).panels.rubric[grid.suite];
  if (!groups?.length) return null;
  function card(miss) {
    const task = tasks.get(miss.task);
    const href = address("report", { agent, task: miss.task, tab: "checklist", criterion: miss.number });
    const about = `Task ${task.id} · ${outcomeOf(miss)}`;
    return { criterion: miss.criterion, cost: miss.cost.toFixed(1), about, task, href };
  }
  return el(
    "section",
    {},
    el("h2", {}, `${grid.title}: the criteria that cost the most`),
    groups.map(([title, count, misses]) => [
      el(
        "h3",
        {},
        el("bdi", {}, title || "No group"),
        " ",
        el("span", { class: "score" }, `${count} missed`),
      ),
      lossCards(misses.map(card)),
    ]),
    note(POINTS),
  );
}

panels.set("rubric", {
  tab: "checklist",
  title: () => "Checklist",
  pane: checklistPane,
  gridSection: missSection,
});
