// Two agents side by side: their differences, the tasks won and lost, and both reports on one task.

const pairFiles = new Map(run.pairs);
const TASKS_SHOWN = 10;

async function compareView({ a, b, task, tab }) {
  const ranked = [
    ...new Set([...run.grids.flatMap((grid) => grid.rows.map((row) => row.agent)), ...agents.keys()]),
  ];
  a ??= [run.baseline, ...ranked].find((name) => agents.has(name) && name !== b);
  b ??= ranked.find((name) => name !== a);
  for (const name of [a, b]) known(agents, name, "agent");
  const here = (query) => address("compare", { a, b, task, tab, ...query });
  const go = (query) => (location.hash = here(query));
  const names = [...agents.keys()].map((name) => [name, name]);
  const view = task
    ? await bothReports(a, b, known(tasks, task, "task"), tab, here)
    : await differences(a, b, here);
  const title = el(
    "div",
    { class: "title" },
    heading(
      el("a", { href: here({ task: null, tab: null }) }, el("bdi", {}, b), " against ", el("bdi", {}, a)),
      task && el("span", {}, ` on task ${tasks.get(task).id}`),
    ),
    el(
      "div",
      { class: "controls" },
      choice("From", names, a, (name) => go({ a: name, b: name === b ? a : b })),
      choice("To", names, b, (name) => go({ b: name, a: name === a ? b : a })),
      task && choice("Task", taskOptions(), task, (other) => go({ task: other })),
    ),
  );
  return { ...view, title: `${b} against ${a}`, content: [title, view.content] };
}

async function differences(a, b, here) {
  const sides = pairFiles.has(a) ? (await load(pairFiles.get(a))).filter((side) => side.b === b) : [];
  if (!sides.length) {
    const why = "These two share no table, or the run has over 20 agents and neither is its --baseline.";
    return { content: notice(a === b ? "Choose two different agents." : why) };
  }

  function line([title, meaning, from, to, difference, interval, direction], place) {
    return el(
      "tr",
      { class: place === 0 && "headline" },
      el("th", { scope: "row", class: "label", title: meaning }, title),
      el("td", { class: "gap" }, difference),
      el("td", { class: direction === "tied" && "soft" }, direction),
      el("td", { class: "soft" }, interval),
      [from, to].map((text) => el("td", {}, text)),
    );
  }

  function section(side) {
    const grid = run.grids.find((one) => one.suite === side.suite && one.measure === side.measure);
    const head = [
      column("Figure", "label"),
      ["Difference", "Outcome", "95%", a, b].map((text) => column(text)),
    ];
    const title = `${suites.length > 1 ? `${suiteTitle(side.suite)}: ` : ""}${side.title}`;
    return el(
      "section",
      {},
      el("h2", {}, `${title}, on ${counted(side.tasks, "task")}`),
      scrollingTable(title, "differences", head, side.lines.map(line)),
      side.note && note(side.note),
      grid && wonAndLost(a, side, grid, here),
    );
  }

  const lead = `Each difference is ${b} minus ${a}, on the tasks that are finished for both.`;
  const chance = "A figure can be tied though its interval leaves out 0: among many, some move by chance.";
  return { content: [el("p", { class: "lead" }, lead), note(chance), sides.map(section)] };
}

function wonAndLost(a, { b, scale: [times, places], only }, grid, here) {
  const counts = only && new Set(only);
  const gaps = tasksIn(grid)
    .filter((task) => counts?.has(task.key) ?? true)
    .map((task) => {
      const [from, to] = [a, b].map((agent) => rowOf(grid, agent).cells[task.key]);
      const valueOf = (cell) => (cell.state === "missing" ? grid.missing : cell.value);
      return { task, from, to, gap: Math.round((valueOf(to) - valueOf(from)) * 1e8) / 1e8 };
    });
  const line = ({ task, from, to, gap }, place) =>
    el(
      "tr",
      { hidden: place >= TASKS_SHOWN },
      taskCell(task, here({ task: task.key, tab: panels.get(grid.family)?.tab })),
      el("td", { class: "gap" }, `${gap > 0 ? "+" : ""}${(gap * times).toFixed(places)}`),
      [from, to].map((cell) => el("td", { class: cell.state }, cell.text)),
    );

  function list(kind, sign) {
    const own = gaps.filter(({ gap }) => gap * sign > 0).sort((x, y) => sign * (y.gap - x.gap));
    const title = `${kind} ${counted(own.length, "task")}`;
    const head = [column("Task", "label"), ["Difference", "From", "To"].map((text) => column(text))];
    const table = scrollingTable(title, "reports", head, own.map(line));
    function showAll({ target }) {
      for (const row of table.querySelectorAll("tr")) row.hidden = false;
      table.focus({ preventScroll: true });
      target.remove();
    }
    const more = own.length > TASKS_SHOWN && el("button", { click: showAll }, `Show all ${own.length}`);
    return el("div", { class: kind.toLowerCase() }, el("h3", {}, title), own.length > 0 && table, more);
  }
  return el("div", { class: "columns outcomes" }, list("Won", 1), list("Lost", -1));
}

// A pane's own part of the address, such as its chosen claim, is for the one that `side` names.
async function bothReports(a, b, task, tab, here) {
  const sides = await Promise.all(
    Object.entries({ a, b }).map(async ([side, agent]) => ({
      side,
      agent,
      ...(await reportParts(agent, task, (query) => here({ side, ...query }))),
    })),
  );
  const parts = new Map(sides.flatMap((one) => [...one.parts]));
  parts.delete("reference");
  const shown = parts.has(tab) ? tab : undefined;
  const panes = sides.map(
    (one) => one.parts.get(shown)?.pane() ?? { node: notice("It has no such result.") },
  );
  const half = ({ agent, cards }, place) =>
    el(
      "section",
      { "aria-label": agent },
      el(
        "h2",
        {},
        el("a", { href: address("report", { agent, task: task.key, tab }) }, el("bdi", {}, agent)),
      ),
      el("dl", { class: "figures" }, cards),
      el("div", { class: "pane", tabindex: 0 }, panes[place].node),
    );
  const view = {
    content: [
      quoted("p", sides[0].prompt, task, { class: "prompt" }),
      tabs(
        "Parts",
        [...parts].map(([name, { title }]) => [title, here({ tab: name }), name === shown]),
      ),
      el("div", { class: "halves" }, sides.map(half)),
    ],
    keys: {},
    show(query) {
      sides.forEach(({ side }, place) => panes[place].show?.(query.side === side ? query : {}));
      for (const key of Object.keys(view.keys)) delete view.keys[key];
      Object.assign(view.keys, panes[Number(query.side === "b")].keys);
    },
  };
  return view;
}
