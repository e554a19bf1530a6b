// RACE, criterion by criterion beside the reference.

const COSTLIEST_SHOWN = 3;
const mark = (score) => String(Math.round(score * 100) / 100);
const against = (score, reference) =>
  reference === null ? `${mark(score)} of 10` : `${mark(score)} against the reference's ${mark(reference)}`;
const costNote = (isRelative) =>
  `Cost is the weight times the marks behind ${isRelative ? "the reference" : "10"}, out of the task's 10 marks.`;

const lossCard = (loss, task, href, place = "") => ({
  criterion: loss.criterion,
  cost: loss.cost.toFixed(2),
  about: place + against(loss.score, loss.reference_score),
  task,
  href,
});

function criteriaPane({ task, raceCriteria, here, cells: [{ cell }], ...detail }) {
  if (cell.state === "unfinished") return { node: unfinishedNotice(cell) };
  if (cell.state !== "scored") return null;
  const criteria = detail.criteria.map(({ marks, cost }, number) => ({ ...marks, cost, number }));
  const { dimensions } = detail;
  if (!criteria.length) {
    const cards = dimensions.map(([, title, text]) => figureCard(title, text, []));
    const why =
      "No marks are stored for each criterion. Imported results have none, and a reference is not judged.";
    return { node: el("div", {}, el("dl", { class: "figures" }, cards), note(why)), show() {} };
  }

  const isRelative = criteria[0].reference_score !== null;
  const explanations = new Map(raceCriteria?.criteria.map((one) => [one.text, one.explanation]));
  const rows = criteria.map((one) => criterionRow(one, explanations.get(one.criterion), task));
  const costliest = criteria
    .filter(({ cost }) => cost > 0)
    .sort((a, b) => b.cost - a.cost)
    .slice(0, COSTLIEST_SHOWN)
    .map((one) => lossCard(one, task, here({ criterion: one.number })));
  const node = el(
    "div",
    { class: "criteria" },
    el("h2", {}, "What cost the most"),
    costliest.length
      ? [lossCards(costliest), note(costNote(isRelative))]
      : el("p", {}, "No criterion fell short."),
    dimensions.map(([name, title, text]) =>
      el(
        "section",
        {},
        scoredHeading(title, text),
        rows.filter((_, number) => criteria[number].dimension === name),
      ),
    ),
  );

  function show(query) {
    const chosen = rows[Number.parseInt(query.criterion)];
    for (const row of rows) row.classList.toggle("marked", row === chosen);
    chosen?.scrollIntoView({ block: "center" });
    chosen?.focus({ preventScroll: true });
  }
  return { node, show };
}

function criterionRow(one, explanation, task) {
  function bar(title, score, kind) {
    const length = el("i", { class: kind });
    length.style.width = `${score * 10}%`;
    return [el("span", {}, title), el("span", { class: "track" }, length), el("b", {}, mark(score))];
  }
  const cost = one.cost > 0 && [" · cost ", costMark(one.cost.toFixed(2))];
  return el(
    "div",
    { class: "criterion", tabindex: -1 },
    el(
      "div",
      {},
      quoted("h3", one.criterion, task),
      explanation && quoted("p", explanation, task, { class: "note" }),
      one.analysis && quoted("p", one.analysis, task, { class: "analysis" }),
    ),
    el(
      "div",
      { class: "marks" },
      bar("Report", one.score, "own"),
      one.reference_score !== null && bar("Reference", one.reference_score, "theirs"),
      note(`Weight ${(one.weight * 100).toFixed(1)}%`, cost),
    ),
  );
}

function lossSection(agent, grid) {
  const isRelative = grid.measure === "race";
  const losses = agents.get(agent).panels.race[`${grid.suite} ${isRelative}`];
  if (!losses) return null;
  const items = losses.map((loss) => {
    const task = tasks.get(loss.task);
    const href = address("report", { agent, task: task.key, tab: "criteria", criterion: loss.number });
    return lossCard(loss, task, href, `Task ${task.id} · `);
  });
  const title = el("h2", {}, `${grid.title}: the criteria that cost the most`);
  return el("section", {}, title, lossCards(items), note(costNote(isRelative)));
}

panels.set("race", {
  tab: "criteria",
  title: ({ cells }) => (cells[0].grid.measure === "race" ? "RACE criteria" : "Criteria"),
  pane: criteriaPane,
  gridSection: lossSection,
});
