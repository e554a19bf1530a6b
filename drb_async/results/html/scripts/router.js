// Shows the view that the address names: #view?name=value.

const WRITTEN = {
  leaderboard: {
    title: "Leaderboard",
    show: ({ section }) =>
      document.querySelectorAll("#view-leaderboard > section")[Number(section)]?.scrollIntoView(),
  },
  failures: { title: "Failures" },
  spending: { title: "Spending" },
};
// `by` are the parts of the address that a view is built from. Its `show` follows the rest.
const BUILT = {
  tasks: { build: tasksView, by: ["measure"], under: "tasks" },
  agent: { build: agentView, by: ["agent", "by"], under: "leaderboard" },
  compare: { build: compareView, by: ["a", "b", "task", "tab"], under: "compare" },
  report: { build: reportView, by: ["agent", "task", "tab"], under: "tasks" },
};
for (const [name, view] of [...panels.values()].flatMap((panel) => Object.entries(panel.views ?? {}))) {
  BUILT[name] = { ...view, under: name };
  document.querySelector('.top [href="#failures"]').before(el("a", { href: address(name) }, view.title));
}

const main = document.querySelector("main");
const built = document.getElementById("view-built");
const scrolledTo = new Map(); // by address, for Back
let current = {};
let latest = 0;

async function route() {
  const turn = ++latest;
  const [, asked, rest] = /^#?([^?]*)\??(.*)/s.exec(location.hash);
  const name = Object.hasOwn(BUILT, asked) || Object.hasOwn(WRITTEN, asked) ? asked : "leaderboard";
  const query = Object.fromEntries(new URLSearchParams(rest));
  const identity = JSON.stringify([name, BUILT[name]?.by.map((part) => query[part])]);
  const [isNew, isSameKind] = [identity !== current.identity, name === current.name];
  const control = document.activeElement.dataset.control;
  main.ariaBusy = true;
  try {
    if (isNew) {
      const view = name in BUILT ? await BUILT[name].build(query) : WRITTEN[name];
      if (turn !== latest) return;
      display(name, { ...view, identity });
      if (!isSameKind) scrollTo(0, 0);
    }
    await current.show?.(query);
  } catch (error) {
    if (!(error instanceof Notice)) throw error;
    if (turn === latest)
      display(name, { title: "Not found", content: [heading("Not found"), notice(error.message)] });
  }
  if (turn !== latest) return;
  if (isNew && scrolledTo.has(location.hash)) scrollTo(0, scrolledTo.get(location.hash));
  // A control that was built anew keeps the focus, so that the keyboard goes on from where it was.
  if (isSameKind && control) {
    built.querySelector(`[data-control="${CSS.escape(control)}"]`)?.focus({ preventScroll: true });
  }
  main.ariaBusy = false;
}

function display(name, view) {
  const isFirst = !current.title;
  current = { ...view, name };
  const shown = view.content ? built : document.getElementById(`view-${name}`);
  fill(built, view.content);
  offerSaving(shown);
  for (const part of main.querySelectorAll(":scope > div")) part.hidden = part !== shown;
  for (const link of document.querySelectorAll(".top a")) {
    link.ariaCurrent = link.hash === `#${BUILT[name]?.under ?? name}` ? "page" : null;
  }
  document.title = `${view.title} · drb_async`;
  if (!isFirst) shown.querySelector("h1").focus({ preventScroll: true });
}

addEventListener("hashchange", ({ oldURL }) => {
  scrolledTo.set(new URL(oldURL).hash, scrollY);
  route();
});
addEventListener("keydown", (event) => {
  const isOurs = !(event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select"));
  if (isOurs) current.keys?.[event.key]?.();
});
history.scrollRestoration = "manual";
route();
