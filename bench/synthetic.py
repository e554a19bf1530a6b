"""Seeded tasks, reports and pages, with the sizes measured on 2,094 public reports.

                          median     p90   largest
characters in a report    18,000  68,000   727,000
URLs in a report              25      70       676
statements on one URL          2       9        25
characters in a page       9,900  95,000   382,000
"""

from random import Random

from bench.prose import SENTENCE, Prose
from bench.sites import Sites, skewed
from bench.workload import Row
from drb_async.records.reports import DIMENSIONS

# A marker, and its entry in the list of sources.
STYLES = (
    (" [{n}]", "[{n}] {url} - {title}"),
    (" [[{n}]]({url})", ""),
    ("<sup>[{n}]</sup>", "{n}. [{title}]({url})"),
    (" ([{title}]({url}))", ""),
    ("【{n}】", "【{n}】{title} {url}"),
    ("[^{n}]", "[^{n}]: {title}. {url}"),
)
_SHARED = 0.25  # of sources come from those that all agents find: 14 agents then share about 12% of fetches
_CITED = 0.6  # of a report's sentences, at most


class Synthetic:
    def __init__(self, sites: Sites, seed: int) -> None:
        self._sites, self._seed = sites, seed
        self._prose = {language: Prose(language, seed) for language in ("en", "zh")}

    def task(self, id: int) -> Row:
        random, prose = Random(f"{self._seed} task {id}"), self._prose_of(id)
        criteria = {
            dimension: [
                {
                    "criterion": prose.any(random)[:60],
                    "explanation": prose.any(random) + prose.any(random),
                    "weight": 1 / 6,
                }
                for _ in range(6)
            ]
            for dimension in DIMENSIONS
        }
        characters = random.randint(50_000, 90_000) * SENTENCE[prose.language] // SENTENCE["en"]
        return {
            "prompt": f"{prose.any(random)} {id}?",
            "language": prose.language,
            "topic": f"Topic {random.randrange(22)}",
            "dimension_weight": dict.fromkeys(DIMENSIONS, 0.25),
            "criterions": criteria,
            "reference": "\n\n".join(prose.paragraphs(random.getrandbits(20), characters)),
        }

    def article(self, agent: int, id: int, lean: bool = False) -> str:
        """A lean report has an eighth of the length, and most often one source."""
        # One draw sets both sizes, since long reports cite more.
        draw = f"{self._seed} size {agent} {id}"
        characters = skewed(Random(draw), 18_000, 68_000, 727_000) // (8 if lean else 1)
        sources = max(1, skewed(Random(draw), 25, 70, 676) // (25 if lean else 1))
        return self.sized(agent, id, characters, sources)

    def sized(self, agent: int, id: int, characters: int, sources: int) -> str:
        random, prose = Random(f"{self._seed} report {agent} {id}"), self._prose_of(id)
        marker, entry = STYLES[agent % len(STYLES)]
        shared = random.sample(range(max(40, sources)), sources)
        names = [f"{id}/{n}" if random.random() < _SHARED else f"{id}/{agent}-{n}" for n in shared]
        paths = [self._sites.path(name, prose.language) for name in names]
        fields = [
            {"n": n, "url": self._sites.url(path), "title": prose.any(random)[:24].strip()}
            for n, path in enumerate(paths, 1)
        ]
        listed = "\n".join(entry.format(**source) for source in fields) if entry else ""
        wanted = prose.count(characters - len(listed))
        again = [n for n in range(sources) for _ in range(skewed(random, 2, 9, 25) - 1)]
        cited = [*range(sources), *again[: max(0, int(wanted * _CITED) - sources)]]
        sentences = [self._claim(paths[n], prose, random) + marker.format(**fields[n]) for n in cited]
        sentences += [prose.any(random) for _ in range(wanted - len(cited))]
        random.shuffle(sentences)
        blocks = [f"# {prose.any(random)[:40]}", *_blocks(sentences, prose, random)]
        heading = "## Sources" if prose.language == "en" else "## 参考文献"
        return "\n\n".join([*blocks, heading, listed] if listed else blocks)

    def page(self, path: str) -> str:
        return "\n".join(self._prose[path[1:3]].paragraphs(*self._extent(path)))

    def _prose_of(self, id: int) -> Prose:
        return self._prose["en" if id % 2 else "zh"]

    def _extent(self, path: str) -> tuple[int, int]:
        """A page's first sentence and its length."""
        random = Random(f"{self._seed} page {path}")
        return random.getrandbits(20), max(600, skewed(random, 9_900, 95_000, 382_000))

    def _claim(self, path: str, prose: Prose, random: Random) -> str:
        """Three in four stand in the page, when that is in the report's language."""
        first, characters = self._extent(path)
        if random.random() < 0.25:
            return prose.any(random)
        return prose.sentence(first + random.randrange(prose.count(characters)))


def _blocks(sentences: list[str], prose: Prose, random: Random) -> list[str]:
    blocks = []
    for at in range(0, len(sentences), 3):
        some = [sentence + prose.stop for sentence in sentences[at : at + 3]]
        if at % 15 == 0:
            blocks.append(f"## {prose.any(random)[:30]}")
        match random.choices(("paragraph", "list", "table"), (65, 30, 5))[0]:
            case "paragraph":
                blocks.append(prose.space.join(some))
            case "list":
                blocks.append("\n".join(f"- {sentence}" for sentence in some))
            case "table":
                rows = (f"| {prose.any(random)[:12]} | {sentence} |" for sentence in some)
                blocks.append("\n".join(["| Item | Finding |", "|---|---|", *rows]))
    return blocks
