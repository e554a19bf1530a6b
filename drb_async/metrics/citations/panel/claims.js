// Every claim of the run, filtered by agent, verdict, host and text.

const PAGE_SIZE = 50;
const HOSTS_SHOWN = 12;
const TYPING_PAUSE = 150; // milliseconds

function claimsView() {
  let query = {};
  let typedAddress;
  const here = (change) => address("claims", { ...query, page: null, ...change });
  const go = (change) => (location.hash = here(change));

  function field(label, name, placeholder) {
    let timer;
    // Typing replaces the address, or Back would undo it letter by letter.
    const apply = () => input.isConnected && location.replace((typedAddress = here({ [name]: input.value })));
    const typed = (event) => {
      clearTimeout(timer);
      // While a Chinese word is being composed, the field holds its pinyin.
      if (!event.isComposing) timer = setTimeout(apply, TYPING_PAUSE);
    };
    const input = el("input", { type: "search", placeholder, input: typed, compositionend: typed });
    return el("label", { class: name === "text" && "wide" }, el("span", {}, label), input);
  }

  const present = [...outcomes.values()].filter(({ name }) =>
    run.agents.some(([agent]) => claimsOf(agent).outcomes[name]),
  );
  const filters = {
    text: field("Text", "text", "Words in the claim"),
    agent: choice("Agent", [["", "All"], ...run.agents.map(([name]) => [name, name])], "", (agent) =>
      go({ agent }),
    ),
    verdict: choice("Verdict", [["", "All"], ...present.map((one) => [one.name, one.title])], "", (verdict) =>
      go({ verdict }),
    ),
    host: field("Host", "host", "example.org"),
  };
  const status = el("p", { class: "lead", role: "status" }, "Loading the claims…");
  const results = el("div");

  async function show(asked) {
    const turnsPage = asked.page !== query.page;
    query = asked;
    // The reader may have typed on since the address was set.
    if (here() !== typedAddress) {
      for (const [name, label] of Object.entries(filters)) label.control.value = query[name] ?? "";
    }
    typedAddress = null;
    const found = await search(asked);
    if (asked !== query) return;
    const pages = Math.ceil(found.claims.length / PAGE_SIZE);
    const page = Math.max(1, Math.min(Number.parseInt(query.page) || 1, pages));
    const rows = found.claims.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    const pageLink = (text, to) =>
      to >= 1 && to <= pages && el("a", { href: here({ page: to }), "data-control": text }, text);
    fill(status, present.length ? counted(found.claims.length, "claim") : "This run has no claims.");
    fill(
      results,
      outcomeChips(
        found.verdicts,
        (name) => here({ verdict: name !== query.verdict && name }),
        query.verdict,
      ),
      el(
        "div",
        { class: "found" },
        el(
          "ol",
          { class: "claims" },
          rows.map((claim) => claimRow(claim, termsOf(query.text))),
        ),
        hostList(found.hosts, (host) => here({ host: `=${host}` })),
      ),
      pages > 1 &&
        el(
          "nav",
          { class: "pages", "aria-label": "Pages" },
          pageLink("Previous", page - 1),
          el("span", {}, `Page ${page} of ${pages.toLocaleString("en")}`),
          pageLink("Next", page + 1),
        ),
    );
    if (turnsPage) scrollTo(0, 0);
  }

  const controls = el("div", { class: "controls filters", role: "search" }, Object.values(filters));
  return { title: "Claims", show, content: [heading("Claims"), status, controls, results] };
}

function claimRow({ agent, task: key, number, text, outcome, host }, terms) {
  const task = tasks.get(key);
  const href = address("report", { agent, task: key, claim: number });
  return el(
    "li",
    {},
    verdictLabel(outcome),
    el(
      "div",
      {},
      el("a", { href, lang: languageOf(text, task), dir: "auto" }, highlighted(text, terms)),
      note(el("bdi", {}, agent), ` · task ${task?.id}`, host && ` · ${host}`),
    ),
  );
}

function highlighted(text, terms) {
  if (!terms.length) return text;
  const pattern = terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  return text.split(new RegExp(`(${pattern})`, "i")).map((part, n) => (n % 2 ? el("mark", {}, part) : part));
}

function hostList(counts, addressOf) {
  const most = [...counts].sort((a, b) => b[1] - a[1]).slice(0, HOSTS_SHOWN);
  const line = ([host, size]) =>
    el("li", {}, el("a", { href: addressOf(host) }, host), size.toLocaleString("en"));
  return (
    most.length > 0 &&
    el("section", { class: "hosts" }, el("h2", {}, "Their main hosts"), el("ol", {}, most.map(line)))
  );
}
