// The report beside the evidence for the chosen claim.

// Returns the element, and `show(query)`, which follows the address without building the report again.
function readingPane(detail, task, here) {
  const statements = statementsOf(detail);
  const statementOf = new Map(statements.flatMap((one) => one.numbers.map((number) => [number, one])));
  let only; // the verdict to which the reader has narrowed the report
  let chosen;
  const go = (claim) => (location.hash = here({ only, claim }));
  const isWanted = (number) => !only || detail.claims[number].outcome === only;

  function signsFor({ numbers }) {
    const button = (number) => {
      const { outcome, source } = detail.claims[number];
      const name = [outcomes.get(outcome).title, detail.sources[source].host].filter(Boolean).join(": ");
      const marks = { class: `sign ${outcome}`, "data-claim": number, title: name, "aria-label": name };
      return el("button", marks, outcomes.get(outcome).sign);
    };
    return el("span", { class: "signs" }, numbers.map(button));
  }

  function listed(statement) {
    const [first] = statement.numbers;
    const marks = { class: `claim ${statement.outcome}`, "data-claim": first };
    statement.nodes.push(quoted("span", detail.claims[first].text, task, marks));
    return el("li", {}, statement.nodes, (statement.signs = signsFor(statement)));
  }

  function choose({ target }) {
    const claim = !target.closest("a") && target.closest("[data-claim]");
    // Someone who is selecting words to copy has not asked for their evidence.
    if (claim && (claim.localName === "button" || getSelection().isCollapsed)) go(claim.dataset.claim);
  }

  // Steps replace the address, or Back would undo them one by one.
  function step(by) {
    const wanted = statements.filter((one) => one === chosen || one.numbers.some(isWanted));
    const place = chosen ? wanted.indexOf(chosen) + by : Math.min(by, 0);
    const next = wanted.at(place % wanted.length);
    location.replace(here({ only, claim: next.numbers.find(isWanted) }));
    return next;
  }

  // A key takes the focus along. A button keeps it, to be pressed again.
  const stepByKey = (by) => step(by).signs.firstChild.focus({ preventScroll: true });

  const article = markedArticle(detail.article, task, statements, signsFor);
  const apart = statements.filter((statement) => !statement.signs).map(listed);
  const text = el(
    "div",
    { class: "text", click: choose },
    apart.length > 0 &&
      el(
        "details",
        { class: "apart", open: true },
        el("summary", {}, `${counted(apart.length, "statement")} not found word for word in the report`),
        el("ul", {}, apart),
      ),
    article,
  );

  const counts = {};
  for (const { outcome } of detail.claims) counts[outcome] = (counts[outcome] ?? 0) + 1;
  const chips = el("div");
  const body = el("div", { class: "body", "aria-live": "polite", tabindex: 0 });
  const action = (name, key, click) => el("button", { click, "aria-keyshortcuts": key, class: name }, name);
  const keys = {
    k: () => stepByKey(-1),
    j: () => stepByKey(1),
    e: () => body.focus(),
    Escape: () => chosen && go(),
  };
  const buttons = [
    action("Previous", "k", () => step(-1)),
    action("Next", "j", () => step(1)),
    action("Close", "Escape", keys.Escape),
  ];
  const panel = el(
    "aside",
    { "aria-label": "Evidence" },
    el("header", {}, el("h2", {}, "Evidence"), buttons),
    body,
  );

  function show(query) {
    only = counts[query.only] && outcomes.has(query.only) ? query.only : undefined;
    const [before, number] = [chosen, Number.parseInt(query.claim)];
    const hasFocus = document.activeElement.matches("body, h1, .Close, .body, .body *, .text *");
    chosen = statementOf.get(number);
    const first = (name) => detail.claims.findIndex((claim) => claim.outcome === name);
    fill(
      chips,
      outcomeChips(counts, (name) => here(name === only ? {} : { only: name, claim: first(name) }), only),
    );
    for (const statement of statements) {
      for (const node of [...statement.nodes, statement.signs]) {
        node.classList.toggle("chosen", statement === chosen);
        node.classList.toggle("muted", !statement.numbers.some(isWanted));
      }
    }
    panel.classList.toggle("open", Boolean(chosen));
    fill(body, chosen ? evidenceFor(chosen, number, detail, task) : guide(counts));
    body.scrollTop = 0;
    chosen?.signs.closest("details")?.setAttribute("open", "");
    chosen?.signs.scrollIntoView({ block: "nearest", inline: "nearest" });
    const button = chosen?.signs.querySelector(`[data-claim="${number}"]`) ?? before?.signs.firstChild;
    if (hasFocus) button?.focus({ preventScroll: true });
  }

  return { node: el("div", {}, chips, el("div", { class: "reading" }, text, panel)), show, keys };
}

function guide(counts) {
  const present = [...outcomes.values()].filter(({ name }) => counts[name]);
  return [
    el(
      "p",
      {},
      "Choose a marked statement to see its source and the judge's reason. Each sign is one source.",
    ),
    el(
      "dl",
      { class: "legend" },
      present.map((one) => [el("dt", {}, verdictLabel(one.name)), el("dd", {}, one.meaning)]),
    ),
    note(
      el("kbd", {}, "j"),
      " next · ",
      el("kbd", {}, "k"),
      " previous · ",
      el("kbd", {}, "e"),
      " into the evidence",
    ),
  ];
}

// The claims grouped by the words that they judge: {start, end, outcome, numbers}, in reading order.
function statementsOf({ article, claims }) {
  const toUnits = unitOffsets(article);
  const statements = new Map();
  claims.forEach((claim, number) => {
    const [start, end] = claim.end
      ? [toUnits(claim.start), toUnits(claim.end)]
      : quotedAt(article, claim.text);
    claim.text ||= article.slice(start, end);
    const key = `${start} ${end} ${claim.text}`;
    if (!statements.has(key)) statements.set(key, { start, end, numbers: [], nodes: [] });
    statements.get(key).numbers.push(number);
  });
  for (const statement of statements.values()) {
    const names = statement.numbers.flatMap((n) => [claims[n].outcome, claims[n].together ?? []].flat());
    statement.outcome = names.sort((a, b) => outcomes.get(a).order - outcomes.get(b).order)[0];
  }
  return [...statements.values()].sort((a, b) => a.start - b.start);
}

// Python counts characters. JavaScript counts UTF-16 units, of which an emoji has two.
function unitOffsets(text) {
  if (!/[\ud800-\udfff]/.test(text)) return (offset) => offset;
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  return (offset) => offsets[offset] ?? text.length;
}

// A claim that a model extracted has no span. It gets one if the report has its very words just once.
function quotedAt(article, text) {
  const start = text ? article.indexOf(text) : -1;
  return start >= 0 && start === article.lastIndexOf(text) ? [start, start + text.length] : [0, 0];
}
