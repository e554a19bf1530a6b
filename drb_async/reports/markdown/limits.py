"""The limits that keep extraction linear in the length of a report."""

import re

MAX_RANGE = 200  # sources in one bracket; a wider range, such as [1-999999], is ordinary text
MAX_IN_RANGES = 100_000  # what all of a report's ranges may add up to
MAX_NESTING = 100
MAX_INHERITED = 30  # sentences that one citation reaches back over
MAX_BORROWED = 1000  # characters that a claim takes from elsewhere: context, headers, list items
MAX_PARTS = 30  # claims that a long table or list under one citation is split into

_TOO_DEEP = re.compile(rf"\n(?:[ \t]*+(?:>|[-+*][ \t]|[0-9]{{1,9}}[.)][ \t])){{{MAX_NESTING + 1}}}")
_RANGE = re.compile(r"[\[【［] ?(\d{1,4})\]? ?[-–—‑~～] ?\[?(\d{1,4})(?!\d)")


def refusal(article: str) -> str | None:
    """Why this report cannot be evaluated, or None."""
    if found := _TOO_DEEP.search(f"\n{article}"):
        line = article.count("\n", 0, found.start()) + 1
        return f"line {line} of the article nests lists or quotes over {MAX_NESTING} deep. Flatten it."
    if MAX_RANGE * sum(map(article.count, "[【［")) <= MAX_IN_RANGES:
        return None
    widths = (int(last) - int(first) + 1 for first, last in _RANGE.findall(article))
    if (total := sum(width for width in widths if 0 < width <= MAX_RANGE)) > MAX_IN_RANGES:
        return (
            f"the article's ranges, such as [1-50], add up to {total:,} citations "
            f"(the limit is {MAX_IN_RANGES:,}). Split the report or narrow the ranges."
        )
    return None
