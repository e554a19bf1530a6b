"""Tells a page's text from its menus, buttons and bibliography, which repeat its title and so rank well."""

import re

_TARGET = r"\((?:[^()\n]++|\([^()\n]*+\))*+\)"
_IMAGE = re.compile(rf"!\[(?:Image \d+:? ?)?([^\[\]]*+)\]{_TARGET}")
_ADDRESS = re.compile(rf"\](?=\((?:[a-z]+:|[/#.])){_TARGET}")
_BLANK_LINES = re.compile(r"\n\s*\n")
_SHORTEST_CAPTION = 100  # an image's shorter text names a logo or an icon

_LINK = re.compile(r"(?m)^- \[[x ]\] .*|\[[^\[\]]*+\]|https?://\S++")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
# Of two kinds each, since prose may name a DOI or an author, and a date may look like pages.
_CITED_AUTHOR = re.compile(r"(?m)^\W*+\d*+\W*+[A-Z][\w'’-]++,? [A-Z]{1,2}[.,]|^\W*+\d++\W++[A-Z]\. ?[A-Z]")
_CITED_PLACE = re.compile(r"\b10\.\d{4,5}/|\d\)?[,: ] ?\d++[–-]\d++\b|\bpp\. \d|arXiv:|Google Scholar")

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
DATE = re.compile(rf"\b{_MONTH} (?:\d\d?,? )?(?:19|20)\d\d\b|(?<!\d)(?:19|20)\d\d[-/年]\d\d?[-/月]\d")
BYLINE = re.compile(r"(?m)^\W*+(?:Authors?\b|(?:Written |Posted )?[Bb]y:? \W?[A-Z])|(?:作者|记者)[:： ]")


def without_addresses(text: str) -> str:
    """A page in Markdown, with no images and each link as its words in brackets. Other text is unchanged."""
    if "](" not in text:
        return text
    text = _IMAGE.sub(lambda image: image[1] if len(image[1]) >= _SHORTEST_CAPTION else "", text)
    return _BLANK_LINES.sub("\n", _ADDRESS.sub("]", text).replace("[]", ""))


def is_clutter(passage: str) -> bool:
    """Whether it is mostly links and switches, or entries of a bibliography."""
    if _CITED_AUTHOR.search(passage) and _CITED_PLACE.search(passage):
        return True
    links = "".join(_LINK.findall(passage))
    return bool(links) and 3 * _letters(links) > 2 * _letters(passage)


def _letters(text: str) -> int:
    return len(_NOT_LETTERS.sub("", text))
