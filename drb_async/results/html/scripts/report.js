// One agent's report on one task: its figures, its claims, its criteria and the reference.

async function reportView({ agent, task: key, tab }) {
  const task = known(tasks, key, "task");
  const file = known(agents, agent, "agent").reports[key];
  const [{ prompt, reference, rubric }, detail] = await Promise.all([load(task.file), file && load(file)]);
  const here = (query) => address("report", { agent, task: key, tab, ...query });
  const go = (query) => (location.hash = here(query));

  const cells = run.grids.flatMap((grid) => {
    const cell = rowOf(grid, agent)?.cells[key];
    return cell ? [{ grid, cell }] : [];
  });
  const scored = cells.find(({ grid }) => isRubric(grid));
  const names = [
    ["Report", undefined],
    scored && [scored.grid.measure === "race" ? "RACE criteria" : "Criteria", "criteria"],
    reference && ["Reference", "reference"],
  ].filter(Boolean);
  const shown = names.find(([, name]) => name === tab)?.[1];

  const plain = (node) => ({ node, show() {} });
  function pane() {
    if (shown === "reference") return plain(el("div", { class: "text" }, markedArticle(reference, task)));
    if (shown === "criteria" && scored.cell.state === "scored")
      return criteriaPane(detail, task, rubric, here);
    if (shown === "criteria" && scored.cell.state === "unfinished") {
      return plain(notice(`This score is unfinished, so it counts in no figure. ${cellNote(scored.cell)}.`));
    }
    if (detail?.article.trim() || detail?.claims.length) return readingPane(detail, task, here);
    if (!detail) return plain(notice("This run holds no report by this agent for this task."));
    const isScored = cells.some(({ cell }) => cell.state === "scored");
    return plain(
      notice(isScored ? "The result was imported without the report's text." : "The report is empty."),
    );
  }

  const { node, show, keys } = pane();
  const taskOptions = run.tasks.map((one) => [one.key, `${one.id} · ${one.opening.slice(0, 60)}`]);
  const cards = cells.map(({ grid, cell }) =>
    figureCard(grid.title, cell.text, [cellNote(cell)], cell.state),
  );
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
          el("span", {}, ` on task ${task.id}`),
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
          choice("Task", taskOptions, key, (other) => go({ task: other })),
        ),
      ),
      el(
        "div",
        { class: "summary" },
        quoted("p", prompt, task, { class: "prompt" }),
        el("dl", { class: "figures" }, cards),
      ),
      tabs(
        "Parts",
        names.map(([text, name]) => [text, here({ tab: name }), name === shown]),
      ),
      node,
    ],
  };
}
