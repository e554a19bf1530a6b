"""A report in HTML as Markdown, with its links, footnotes, tables and numbered lists."""

import re
from urllib.parse import unquote

from turbohtml import Document, Element, Markdown, Text

from drb_async.web.text.html import NEVER_READ

_NOT_THE_REPORT = f"head, {NEVER_READ}, nav, [role=navigation], [role=banner], noscript, svg, textarea"
# These hold tooltips and small print, but also lists of sources.
_UNLESS_LINKED = "[hidden], [aria-hidden=true], [style*='display:none'], [style*='display: none'], button"
_FOOTERS = "body > footer, [role=contentinfo]"
_EMPHASIS = {"strong": "**", "b": "**", "em": "*", "i": "*"}
_MARKER = re.compile(r"\s*([\[(【]?)\^?(\d{1,4})[\])】]?\s*")
_OWN_LABEL = re.compile(r"^\s*(?:\[\d{1,4}\]:?|\d{1,4}[.)]\s)")


def markdown_of(document: Document) -> str:
    document.remove(_NOT_THE_REPORT)
    _write_footnotes(document)
    for element in document.select(_UNLESS_LINKED):
        if not element.select_one("a[href^=http], [data-drb-note]"):
            element.extract()
    for footer in document.select(_FOOTERS):
        if not footer.select_one("ol, h1, h2, h3, h4, [data-drb-note]") and "[1]" not in footer.text:
            footer.extract()
    _unfence(document)
    for table in reversed(document.select("table")):
        cells = table.select("td, th")
        # A table that only lays out the page would put whole sections on one line.
        if len(cells) < 2 or table.select_one("table, td h1, td h2"):
            table.replace_with(
                Element("div", children=[Element("div", children=list(c.children)) for c in cells])
            )
    options = Markdown(
        links=Markdown.Links(skip_internal=True),
        images=Markdown.Images(mode="ignore"),
        tables=Markdown.Tables(cell_blocks="text"),
        escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
        converters={"sup": _raised, **dict.fromkeys(_EMPHASIS, _emphasised)},
    )
    return document.to_markdown(options)


def _unfence(document: Document) -> None:
    """Chat pages keep the line breaks of their prose by a style, which the library would take for code."""
    length = len(document.text)
    for block in document.select("pre, [style*=white-space]"):
        if block.tag == "pre" and 2 * len(block.text) < length:
            continue
        keeps_lines = block.tag == "pre" or "pre" in (block.attr("style") or "")
        block.attrs.pop("style", None)
        for text in [node for node in block.children if isinstance(node, Text) and keeps_lines]:
            lines = ((Element("br"), Text(line)) for line in text.data.split("\n"))
            text.replace_with(*[node for line in lines for node in line][1:])
        if block.tag == "pre":
            block.replace_with(Element("div", children=list(block.children)))


def _emphasised(element: Element, text: str) -> str:
    """Where CommonMark would not honour the stars, the library writes a tag, which would hide a label."""
    stars, words = _EMPHASIS[element.tag], text.strip()
    return text.replace(words, f"{stars}{words}{stars}") if words and "\n" not in words else text


def _raised(_: Element, text: str) -> str:
    return text if not text.strip() or "[" in text else f"<sup>{text.strip()}</sup>"


def _write_footnotes(document: Document) -> None:
    """A number that links to a later place in the page is a footnote's marker, and that place is the note."""
    targets: dict[str, Element] = {}
    markers: list[tuple[Element, Element, str]] = []
    for element in reversed(document.select("[id], a[name], a[href^='#']")):
        target = targets.get(unquote(element.attr("href") or "")[1:])
        number = _MARKER.fullmatch(element.text) if target is not None else None
        if target is not None and number and (note := _note(target, element, bool(number[1]))) is not None:
            markers.append((element, note, number[2]))
        targets |= {name: element for name in (element.attr("id"), element.attr("name")) if name}
    # Footnotes, endnotes and a list of sources may each count from 1.
    notes, labels = {note for _, note, _ in markers}, set[str]()
    lists = {note.parent for note in notes}
    others = (one for one in document.select("ol > li, p") if one not in notes and one.parent not in notes)
    apart = any(one.parent not in lists if one.tag == "li" else _OWN_LABEL.match(one.text) for one in others)
    for link, note, label in reversed(markers):
        if not note.attr("data-drb-note"):
            label = f"note-{len(labels) + 1}" if apart or label in labels else label
            labels.add(label)
            note.attrs["data-drb-note"] = label
        link.replace_with(Text(f"[^{note.attr('data-drb-note')}]"))
    for listed in document.select("ol:has(> [data-drb-note])"):
        start = listed.attr("start") or ""
        items = [child for child in listed.children if isinstance(child, Element)]
        for position, item in enumerate(items, int(start) if start.isdecimal() else 1):
            if not item.attr("data-drb-note"):
                item.replace_with(Element("p", children=[Text(f"[{position}] "), *item.children]))
        listed.unwrap()
    for note in document.select("[data-drb-note]"):
        _define(note)


def _note(target: Element, link: Element, bracketed: bool) -> Element | None:
    note = target.closest("li, p, aside, dd, div, td, h1, h2, h3, h4, h5, h6, table, figure, section")
    if note is None or note.tag not in ("li", "p", "aside", "dd", "div") or note.select_one("h1, h2, table"):
        return None
    if any(ancestor == note for ancestor in link.ancestors):
        return None
    raised = link.closest("sup") is not None or link.select_one("sup") is not None
    return note if bracketed or raised or note.select_one("a[href^=http]") else None


def _define(note: Element) -> None:
    for back in note.select("a[href^='#']"):
        if not re.search(r"[^\W\d]{2}", back.text):
            back.extract()
    for block in note.select("p, div, br, li, ul, ol"):
        block.insert_after(Text(" "))
        block.unwrap()
    if isinstance(
        first := next((n for n in note.descendants if isinstance(n, Text) and n.data.strip()), None), Text
    ):
        first.replace_with(Text(_OWN_LABEL.sub("", first.data)))
    label = Text(f"[^{note.attr('data-drb-note')}]: ")
    note.replace_with(Element("p", {"data-drb-note": ""}, children=[label, *note.children]))
