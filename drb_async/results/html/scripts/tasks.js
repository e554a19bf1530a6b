// One figure for every task and agent.

function tasksView({ measure }) {
  const titles = new Map(run.grids.map((grid) => [grid.measure, grid.title]));
  const shown = titles.has(measure) ? measure : run.grids[0]?.measure;
  return {
    title: "Tasks",
    content: [
      heading("Tasks"),
      el("p", { class: "lead" }, "Choose a figure to open its report. The best on each task is in bold."),
      tabs(
        "Figures",
        [...titles].map(([name, title]) => [title, address("tasks", { measure: name }), name === shown]),
      ),
      run.grids.filter((grid) => grid.measure === shown).map(gridTable),
    ],
  };
}

function tasksIn(...grids) {
  const keys = new Set(grids.flatMap((grid) => grid.tasks));
  return run.tasks.filter((task) => keys.has(task.key));
}

function gridTable(grid) {
  const values = grid.rows.flatMap((row) => Object.values(row.cells).flatMap((cell) => cell.value ?? []));
  values.sort((a, b) => a - b);
  const shade = (value) => (value - values[0]) / (values.at(-1) - values[0] || 1);

  function line(task) {
    const best = Math.max(...grid.rows.map((row) => row.cells[task.key].value ?? -Infinity));
    const cells = grid.rows.map(({ agent, cells }) => {
      const [node, { value }] = [figureCell(grid, agent, task), cells[task.key]];
      if (value !== undefined) node.style.setProperty("--shade", `${Math.round(shade(value) ** 2 * 30)}%`);
      node.classList.toggle("best", value === best && grid.rows.length > 1);
      return node;
    });
    return el("tr", {}, taskCell(task), cells);
  }

  const names = grid.rows.map(({ agent }) => column(el("a", { href: address("agent", { agent }) }, agent)));
  return [
    suites.length > 1 && el("h2", {}, suiteTitle(grid.suite)),
    scrollingTable(grid.title, "grid", [column("Task", "label"), names], tasksIn(grid).map(line)),
  ];
}
