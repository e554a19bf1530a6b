"""Tells a page's text from its menus, buttons and bibliography, which repeat its title and so rank well."""

import re

_TARGET = r"\((?:[^()\n]++|\([^()\n]*+\))*+\)"
_IMAGE = re.compile(rf"!\[(?:Image \d+:? ?)?([^\[\]]*+)\]{_TARGET}")
_ADDRESS = re.compile(rf"\](?=\((?:[a-z]+:|[/#.])){_TARGET}")
_BLANK_LINES = re.compile(r"\n\s*\n")
_SHORTEST_CAPTION = 100  # an image's shorter text names a logo or an icon

_LINK = re.compile(r"(?m)(^- \[[x ]\] .*|\[[^\[\]]*+\]|https?://\S++)")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
# Of two kinds each, since prose may name a DOI or an author, and a date may look like pages.
_CITED_AUTHOR = re.compile(r"\n(?:\W*+\d*+\W*+[A-Z][\w'’-]++,? [A-Z]{1,2}[.,]|\W*+\d++\W++[A-Z]\. ?[A-Z])")
_CITED_PLACE = re.compile(r"\b10\.\d{4,5}/|\d\)?[,: ] ?\d++[–-]\d++\b|\bpp\. \d|arXiv:|Google Scholar")

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_YEAR = re.compile(r"19\d\d|20\d\d")
_DATE = re.compile(rf"\b{_MONTH} (?:\d\d?,? )?(?:19|20)\d\d\b|(?<!\d)(?:19|20)\d\d[-/年]\d\d?[-/月]\d")
_BYLINE = re.compile(r"\n\W*+(?:Authors?\b|(?:Written |Posted )?[Bb]y:? \W?[A-Z])")
_CHINESE_BYLINE = re.compile(r"者(?<=[作记]者)[:： ]")


def without_addresses(text: str) -> str:
    """A page in Markdown, with no images and each link as its words in brackets. Other text is unchanged."""
    if "](" not in text:
        return text
    text = _IMAGE.sub(lambda image: image[1] if len(image[1]) >= _SHORTEST_CAPTION else "", text)
    return _BLANK_LINES.sub("\n", _ADDRESS.sub("]", text).replace("[]", ""))


def has_date(passage: str) -> bool:
    """It looks only around years, since a pattern with no fixed start is slow."""
    return any(_DATE.search(passage, y.start() - 16, y.end() + 7) for y in _YEAR.finditer(passage))


def has_byline(passage: str) -> bool:
    return bool(_BYLINE.search(f"\n{passage}") or _CHINESE_BYLINE.search(passage))


def is_clutter(passage: str) -> bool:
    """Whether it is mostly links and switches, or entries of a bibliography."""
    if _CITED_AUTHOR.search(f"\n{passage}") and _CITED_PLACE.search(passage):
        return True
    if "[" not in passage and "://" not in passage:
        return False
    parts = _LINK.split(passage)
    links = _letters("".join(parts[1::2]))
    return bool(links) and links > 2 * _letters("".join(parts[::2]))


def _letters(text: str) -> int:
    return len(_NOT_LETTERS.sub("", text))
