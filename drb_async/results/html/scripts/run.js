// The run's data: what the page holds, and what it loads from the files beside it.

const run = JSON.parse(document.getElementById("run").textContent);
const agents = new Map(run.agents);
const tasks = new Map(run.tasks.map((task) => [task.key, task]));
const suites = run.suites.map(([suite]) => suite);

// What each family of metrics adds, by its name. Every part is optional:
//   tab, title(report), pane(report)   a tab of the report view; with no `tab`, the first one
//   agentSection(agent)                a section on an agent's page
//   gridSection(agent, grid)           the same, for one of its measures on one suite
//   views                              whole views, as in router.js, each with a `title` for the top bar
const panels = new Map();

const rowOf = (grid, agent) => grid.rows.find((row) => row.agent === agent);
const suiteTitle = (suite) => `${new Map(run.suites).get(suite)} tasks`;

// A message for the reader, as opposed to a fault in this code.
class Notice extends Error {}

function known(things, name, kind) {
  if (things.has(name)) return things.get(name);
  throw new Notice(`This run has no ${kind} “${name ?? ""}”.`);
}

const ownFiles = globalThis.trustedTypes?.createPolicy("details", { createScriptURL: (file) => file });

// Each file is one call of this function.
globalThis.loaded = (content) => (document.currentScript.content = content);

function load(file) {
  return new Promise((resolve, reject) => {
    const script = el("script");
    script.onload = script.onerror = () => {
      script.remove();
      if (script.content) return resolve(script.content);
      const wayOut = "Keep that folder beside this page. If the results were rebuilt, reload the page.";
      reject(new Notice(`${file} cannot be read. ${wayOut}`));
    };
    script.src = ownFiles?.createScriptURL(file) ?? file;
    document.head.append(script);
  });
}

function address(view, query = {}) {
  const given = Object.entries(query).filter(([, value]) => isGiven(value) && value !== "");
  return given.length ? `#${view}?${new URLSearchParams(given)}` : `#${view}`;
}
