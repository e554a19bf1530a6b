// Where one agent lost points: its standing, what each panel adds, and its weakest reports.

function agentView({ agent, by }) {
  known(agents, agent, "agent");
  const overall = [...panels.values()].map((panel) => panel.agentSection?.(agent));
  const names = [...agents.keys()].map((name) => [name, name]);
  const switcher = choice(
    "Agent",
    names,
    agent,
    (name) => (location.hash = address("agent", { agent: name, by })),
  );

  function suiteSection(suite) {
    const grids = run.grids.filter((grid) => grid.suite === suite && rowOf(grid, agent));
    if (!grids.length) return null;
    const card = (grid) => figureCard(grid.title, rowOf(grid, agent).text, rowOf(grid, agent).notes);
    return [
      suites.length > 1 && el("h2", { class: "suite" }, suiteTitle(suite)),
      el("dl", { class: "figures cards" }, grids.map(card)),
      suites.length === 1 && overall,
      grids.map((grid) => panels.get(grid.family)?.gridSection?.(agent, grid)),
      weakestFirst(agent, grids, grids.find((grid) => grid.measure === by) ?? grids[0]),
    ];
  }

  return {
    title: agent,
    content: [
      el(
        "div",
        { class: "title" },
        heading(el("bdi", {}, agent)),
        el("div", { class: "controls" }, switcher),
      ),
      suites.length > 1 && overall,
      suites.map(suiteSection),
    ],
  };
}

function weakestFirst(agent, grids, sorted) {
  const own = rowOf(sorted, agent).cells;
  const rivals = sorted.rows.filter((row) => row.agent !== agent);
  // A missing report is the worst loss, and next comes one with nothing to score, such as no citation.
  // Unfinished work is no loss at all, so it goes last.
  const places = { missing: -Number.MAX_VALUE, scored: -Number.MAX_VALUE / 2 };
  const standing = ({ key }) => own[key]?.value ?? places[own[key]?.state] ?? Number.MAX_VALUE;

  function bestRival(task) {
    const scored = rivals.filter((row) => row.cells[task.key]?.value !== undefined);
    const [best] = scored.sort((a, b) => b.cells[task.key].value - a.cells[task.key].value);
    return best
      ? [figureCell(sorted, best.agent, task), el("td", { class: "label rival" }, best.agent)]
      : [el("td"), el("td", { class: "rival" })];
  }

  const head = grids.map((grid) => {
    const link = el(
      "a",
      { href: address("agent", { agent, by: grid.measure }), "data-control": grid.title },
      grid.title,
    );
    return el("th", { scope: "col", "aria-sort": grid === sorted && "ascending" }, link);
  });
  const line = (task) =>
    el(
      "tr",
      {},
      taskCell(task, address("report", { agent, task: task.key })),
      grids.map((grid) => figureCell(grid, agent, task)),
      rivals.length > 0 && bestRival(task),
    );
  const rivalHead = rivals.length > 0 && [column(`Best rival: ${sorted.title}`), column("By", "label rival")];
  const rows = tasksIn(...grids)
    .sort((a, b) => standing(a) - standing(b))
    .map(line);
  const title = "Its reports, weakest first";
  return el(
    "section",
    {},
    el("h2", {}, title),
    scrollingTable(title, "reports", [column("Task", "label"), head, rivalHead], rows),
  );
}
