// One agent's report on one task: its figures, its text, each panel's tab and the reference.

// The prompt, the figures' cards, and each tab by its name. `here(query)` gives an address within a tab.
async function reportParts(agent, task, here) {
  const { key } = task;
  const file = known(agents, agent, "agent").reports[key];
  const [{ prompt, reference, raceCriteria }, detail] = await Promise.all([
    load(task.file),
    file && load(file),
  ]);

  const cells = run.grids.flatMap((grid) => {
    const cell = rowOf(grid, agent)?.cells[key];
    return cell ? [{ grid, cell }] : [];
  });
  const plain = (node) => ({ node, show() {} });
  const text = (article) => plain(el("div", { class: "text" }, markedArticle(article, task)));
  function asWritten() {
    if (detail?.article.trim()) return text(detail.article);
    if (!detail) return plain(notice("This run holds no report by this agent for this task."));
    const isScored = cells.some(({ cell }) => cell.state === "scored");
    return plain(
      notice(isScored ? "The result was imported without the report's text." : "The report is empty."),
    );
  }

  const parts = new Map([[undefined, { title: "Report", pane: asWritten }]]);
  for (const [name, panel] of panels) {
    const own = cells.filter(({ grid }) => grid.family === name);
    if (!panel.pane || (panel.tab && !own.length)) continue;
    const report = {
      ...detail?.panels[name],
      article: detail?.article,
      task,
      raceCriteria,
      cells: own,
      here,
    };
    parts.set(panel.tab, { title: panel.title(report), pane: () => panel.pane(report) ?? asWritten() });
  }
  if (reference) parts.set("reference", { title: "Reference", pane: () => text(reference) });
  const cards = cells.map(({ grid, cell }) =>
    figureCard(grid.title, cell.text, [cellNote(cell)], cell.state),
  );
  return { prompt, cards, parts };
}

const taskOptions = () =>
  run.tasks.map((one) => [one.key, `${one.id} ${one.opening && `· ${one.opening.slice(0, 60)}`}`]);

async function reportView({ agent, task: key, tab }) {
  const task = known(tasks, key, "task");
  const here = (query) => address("report", { agent, task: key, tab, ...query });
  const go = (query) => (location.hash = here(query));
  const { prompt, cards, parts } = await reportParts(agent, task, here);
  const shown = parts.has(tab) ? tab : undefined;
  const { node, show, keys } = parts.get(shown).pane();
  return {
    title: `${agent}, task ${task.id}`,
    show,
    keys,
    content: [
      el(
        "div",
        { class: "title" },
        heading(
          el("a", { href: address("agent", { agent }) }, el("bdi", {}, agent)),
          task.id !== agent && el("span", {}, ` on task ${task.id}`),
        ),
        el(
          "div",
          { class: "controls" },
          choice(
            "Agent",
            [...agents.keys()].map((name) => [name, name]),
            agent,
            (name) => go({ agent: name }),
          ),
          choice("Task", taskOptions(), key, (other) => go({ task: other })),
        ),
      ),
      el(
        "div",
        { class: "summary" },
        prompt && quoted("p", prompt, task, { class: "prompt" }),
        el("dl", { class: "figures" }, cards),
      ),
      tabs(
        "Parts",
        [...parts].map(([name, { title }]) => [title, here({ tab: name }), name === shown]),
      ),
      node,
    ],
  };
}
