// What became of an agent's claims, and how this panel joins the page.

const { outcomes: outcomeList, links: linkWords, hosts: worstHosts, unread } = run.panels.citations;
const outcomes = new Map(outcomeList.map((outcome, order) => [outcome.name, { ...outcome, order }]));
const claimsOf = (agent) => known(agents, agent, "agent").panels.citations;
const sign = (name) => el("span", { class: `sign ${name}`, "aria-hidden": true }, outcomes.get(name).sign);
const verdictLabel = (name) => el("span", { class: `verdict ${name}` }, sign(name), outcomes.get(name).title);

// One link for each outcome that `counts` has, by name.
function outcomeChips(counts, addressOf, current) {
  const chip = (name) =>
    el(
      "a",
      { href: addressOf(name), "data-control": name, "aria-current": name === current },
      verdictLabel(name),
      el("b", {}, counts[name].toLocaleString("en")),
    );
  return el("div", { class: "chips" }, [...outcomes.keys()].filter((name) => counts[name]).map(chip));
}

function verdictSection(agent) {
  const counts = claimsOf(agent).outcomes;
  const parts = [...outcomes.keys()]
    .filter((name) => counts[name])
    .map((name) => {
      const part = el("i", { class: name });
      part.style.flexGrow = counts[name];
      return part;
    });
  if (!parts.length) return null;
  return el(
    "section",
    {},
    el("h2", {}, "What became of its claims", suites.length > 1 && ", on all tasks"),
    el("div", { class: "shares", "aria-hidden": true }, parts),
    outcomeChips(counts, (verdict) => address("claims", { agent, verdict })),
  );
}

function hostSection() {
  const count = (host, verdict, size) =>
    size ? el("a", { href: address("claims", { host: `=${host}`, verdict }) }, size.toLocaleString("en")) : "0";
  const line = ([host, counts]) =>
    el(
      "tr",
      {},
      el("th", { scope: "row", class: "label" }, el("bdi", {}, host)),
      unread.map((name) => el("td", {}, count(host, name, counts[name]))),
    );
  const head = [column("Host", "label"), unread.map((name) => column(outcomes.get(name).title))];
  const title = el("h2", {}, "Claims whose page could not be read, by host");
  return el("section", {}, title, scrollingTable("Hosts", null, head, worstHosts.map(line)));
}

if (worstHosts.length) document.querySelector("#view-failures .columns").prepend(hostSection());
panels.set("citations", {
  title: () => "Report",
  pane: (report) => (report.claims?.length ? readingPane(report, report.task, report.here) : null),
  agentSection: verdictSection,
  views: { claims: { title: "Claims", build: claimsView, by: [] } },
});
