// Finds claims across the run. The lists of claims are loaded at the first search, and then kept.

const indexes = new Map();

// Case and width make no difference: a Chinese keyboard types "４５％" for "45%".
const folded = (text) => text.normalize("NFKC").toLowerCase();
const termsOf = (text = "") => folded(text).split(/\s+/).filter(Boolean);

function indexIn(file, agent) {
  const flat = (reports) =>
    reports.flatMap(([task, sources, claims]) =>
      claims.map(([text, outcome, source], number) => {
        const [url, host] = sources[source];
        return { agent, task, number, text, outcome, url, host, searched: "" };
      }),
    );
  if (!indexes.has(file)) indexes.set(file, load(file).then(flat));
  return indexes.get(file);
}

// "=name" is that host alone. A name with a dot must begin a label, and may be unfinished: "arxiv.".
// Another word is any part of a host.
function hostTest(typed = "") {
  if (typed.startsWith("=")) return (host) => host === typed.slice(1);
  const name = folded(typed)
    .replaceAll("。", ".")
    .trim()
    .replace(/^(https?:\/\/)?(www\.)?|[/:?#].*/g, "");
  const part = name.includes(".") ? name.replace(/^\*?\.?/, ".") : name;
  return (host) => `.${host}.`.includes(part);
}

// `verdicts` counts what the other filters let through, so that the reader sees what each would give.
async function search({ agent, verdict, host, text }) {
  const names = agent ? [agent] : [...agents.keys()];
  const lists = names.flatMap((name) => claimsOf(name).indexes.map((file) => indexIn(file, name)));
  const [terms, isOnHost] = [termsOf(text), hostTest(host)];
  const found = { claims: [], verdicts: {}, hosts: new Map() };
  for (const list of await Promise.all(lists)) {
    for (const claim of list) {
      if (!isOnHost(claim.host)) continue;
      if (terms.length) claim.searched ||= folded(claim.text);
      if (!terms.every((term) => claim.searched.includes(term))) continue;
      found.verdicts[claim.outcome] = (found.verdicts[claim.outcome] ?? 0) + 1;
      if (verdict && claim.outcome !== verdict) continue;
      found.claims.push(claim);
      if (claim.host) found.hosts.set(claim.host, (found.hosts.get(claim.host) ?? 0) + 1);
    }
  }
  return found;
}
