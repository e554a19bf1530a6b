"""How often the chosen passages hold labelled evidence, what they cost, and how long choosing takes.

    python bench/evidence.py FILE...

FILE is JSONL of {claim, source, label}. Each supported claim's source is buried among other rows' sources.
The evidence is any one set of line numbers in "supporting_sentences" (WiCE), or else the whole source.

On one core of an AMD EPYC, choosing for two claims in 10,000, 100,000 and 3,000,000 characters takes 0.7, 1.6
and 49 ms in English, and 0.9, 4.0 and 137 ms in Chinese.
"""

import argparse
import json
import statistics
import time
from pathlib import Path
from random import Random

from drb_async.judges.tokens import estimate_tokens
from drb_async.metrics.citations.evidence import FIRST, WIDER, EvidenceFinder
from drb_async.metrics.citations.question import VerdictPrompt
from drb_async.records.reports import Claim
from drb_async.records.scores import Model


def squeezed(text):
    return "".join(text.split())


def evidence_sets(row):
    if "supporting_sentences" not in row:
        return [[row["source"]]]
    lines = row["source"].split("\n")
    return [[lines[n] for n in numbers] for numbers in row["supporting_sentences"] if numbers]


def buried(source, others, characters, rng):
    filler, length = [], len(source)
    while length < characters:
        filler.append(rng.choice(others)[: min(20_000, characters - length)])
        length += len(filler[-1])
    filler.insert(rng.randint(0, len(filler)), source)
    return "\n".join(filler)


def tokens_sent(claim, excerpt):
    request = VerdictPrompt([claim], excerpt.passages).request(Model("openai", "gpt-5.4-mini", "low"))
    return estimate_tokens(request.system + request.prompt + json.dumps(request.schema))


def recall(rows, label, characters, seeds):
    """With a judge that says `absent` exactly when it has not been shown the evidence."""
    cases = [row for row in rows if row["label"] == label and evidence_sets(row)]
    sources = [row["source"] for row in rows]
    seen_by, sent, whole = [0, 0], 0, 0
    for seed in range(seeds):
        rng = Random(seed)
        for row in cases:
            page, claim = buried(row["source"], sources, characters, rng), Claim(row["claim"], None)
            whole += estimate_tokens(page)
            evidence = EvidenceFinder(page)
            for place, look in enumerate((FIRST, WIDER)):
                excerpt = evidence.excerpt([claim], look)
                sent += tokens_sent(claim, excerpt)
                shown = squeezed("".join(passage.text for passage in excerpt.passages))
                if any(all(squeezed(line) in shown for line in lines) for lines in evidence_sets(row)):
                    seen_by[place] += 1
                    break
    count = len(cases) * seeds
    return (
        f"{len(cases)} {label} claims x {seeds} pages: first look {seen_by[0] / count:.1%}, "
        f"both looks {sum(seen_by) / count:.1%}, on {sent / whole:.1%} of the page tokens"
    )


def milliseconds(rows, characters):
    """The median CPU time of a first look for two claims."""
    rng, sources, times = Random(0), [row["source"] for row in rows], []
    for _ in range(max(3, min(100, 10_000_000 // characters))):
        pair = rng.sample(rows, 2)
        page = buried("\n".join(row["source"][:2_000] for row in pair), sources, characters, rng)
        began = time.process_time()
        EvidenceFinder(page).excerpt([Claim(row["claim"], None) for row in pair], FIRST)
        times.append(time.process_time() - began)
    return 1000 * statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--characters", type=int, default=100_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--label", default="supported")
    args = parser.parse_args()
    for path in args.files:
        rows = [json.loads(line) for line in path.read_bytes().splitlines()]
        print(f"{path.stem}: {recall(rows, args.label, args.characters, args.seeds)}")
        for size in (10_000, 100_000, 3_000_000):
            print(f"  {size:>9,} characters: {milliseconds(rows, size):.1f} ms")


if __name__ == "__main__":
    main()
