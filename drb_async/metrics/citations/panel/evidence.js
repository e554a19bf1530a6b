// One statement, and what each of its sources had to say.

function evidenceFor(statement, chosen, detail, task) {
  const claim = detail.claims[chosen];
  const numbers = [chosen, ...statement.numbers.filter((number) => number !== chosen)];
  const together = numbers.map((number) => detail.claims[number].together).find(Boolean);
  return [
    quoted("p", claim.text, task, { class: "statement" }),
    claim.inherited &&
      note("It has no citation of its own and takes the next one, so FACT does not count it."),
    claim.context &&
      el("details", {}, el("summary", {}, "Context given to the judge"), quoted("p", claim.context, task)),
    together && el("p", {}, `Its ${numbers.length} sources together: `, verdictLabel(together)),
    numbers.map((number) => sourceCard(detail.claims[number], detail, task)),
  ];
}

function sourceCard(claim, detail, task) {
  const { url, host, visit } = detail.sources[claim.source];
  const wasJudged = claim.link === "readable";
  return el(
    "section",
    { class: `source ${claim.outcome}` },
    el(
      "h3",
      {},
      verdictLabel(claim.outcome),
      claim.relevant === false && el("small", {}, "page not relevant"),
    ),
    claim.reason ? quoted("p", claim.reason, task) : el("p", {}, outcomes.get(claim.outcome).meaning),
    claim.outcome === "unfinished" &&
      note(el("a", { href: address("failures") }, causeOf(claim.unfinished ?? "pending"))),
    claim.link && !wasJudged && note(linkTrouble(claim.link, visit)),
    claim.evidence && [el("h4", {}, "From the source"), passages(claim.evidence, task)],
    !claim.evidence && wasJudged && note("No passage was recorded for this verdict."),
    el(
      "footer",
      {},
      (claim.marker || visit?.title) &&
        quoted("p", [claim.marker && `[${claim.marker}]`, visit?.title].filter(Boolean).join(" "), task),
      url && el("p", { class: "url" }, webLink(url, url)),
      visit?.final_url &&
        !url.startsWith(visit.final_url) &&
        el("p", { class: "url" }, "Led to ", webLink(visit.final_url, visit.final_url)),
      host &&
        note(
          visit?.fetched_at && `Fetched ${visit.fetched_at.slice(0, 10)} · `,
          el("a", { href: address("claims", { host: `=${host}` }) }, "All claims on this host"),
        ),
    ),
  );
}

function linkTrouble(link, visit) {
  const more = visit?.detail || (visit?.http_status >= 400 && `HTTP ${visit.http_status}`);
  return more ? `${linkWords[link]} (${more}).` : `${linkWords[link]}.`;
}
