"""HTML: all of its text, a block or a table row a line, and whether it is the page or stands in for it."""

import re
from contextlib import suppress

import turbohtml
from msgspec.structs import replace
from turbohtml import Document, Element, Node, Text

from drb_async.records.pages import Link, Page
from drb_async.web.text.formats import Parsed
from drb_async.web.walls import screen

_FURNITURE = "nav, footer, body > header, noscript, [role=navigation], [role=banner], [role=contentinfo]"
_MOUNTS = "#root, #app, #__next, #__nuxt, #___gatsby, app-root"
_CHALLENGES = (
    "#challenge-form, #px-captcha, #cf-wrapper, #sec-if-cpt-container, iframe[src*='_Incapsula_Resource'],"
    "script[src*='captcha-delivery.com'], script[src*='awswaf.com'], meta[name=aliyun_waf_aa]"
)
SHELL_CHARACTERS = 200
SCREENED_CHARACTERS = 30_000

LAYOUT = turbohtml.PlainText(layout="strict", bullet="- ")
# PDFium puts U+0002 or U+FFFE where a hyphen broke a word at the end of a line.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\u00ad\u200b\ufeff\ufffe\uffff]")
LONGEST_CELL = 2_000
# Hidden elements stay: tabs and "read more" hold text that a person would open.
NEVER_READ = (
    "script, style, template, iframe, select, datalist, rp, rt, annotation, annotation-xml, svg title"
)


def read_html(body: bytes, charset: str | None, *, rendered: bool) -> Parsed:
    document = parse(body, charset)
    while shadow := document.select_one("template[shadowrootmode]"):
        shown = Element("div")
        shown.set_inner_html(shadow.inner_html)
        shadow.replace_with(shown)
    heading = document.select_one("title:not(svg title)")
    title = " ".join(heading.text.split())[:500] if heading else ""
    refresh = document.meta_refresh()
    scripted = not rendered and document.select_one("script") is not None
    challenged = document.select_one(_CHALLENGES) is not None
    document.remove(f"{NEVER_READ}, noscript" if rendered else NEVER_READ)
    text = core = text_of(document)
    if len(text) < SCREENED_CHARACTERS:
        # Menus would make a wall or an empty shell look like a page.
        core = lines_of(document.remove(_FURNITURE).to_text(LAYOUT))
    page = screen(Page("", Link.READABLE, "", core, title))
    if len(core) < SHELL_CHARACTERS and page.link in (Link.READABLE, Link.NO_TEXT):
        if challenged:
            page = replace(page, link=Link.BLOCKED, detail="a bot wall")
        elif scripted and (not core or any(not mount.text.strip() for mount in document.select(_MOUNTS))):
            page = replace(page, link=Link.NO_TEXT, detail="a script's empty shell")
        elif not core:
            page = screen(Page("", Link.READABLE, "", text, title))
    if page.link is not Link.READABLE and len(text) - len(core) > 5_000 and _is_prose(text):
        page = screen(Page("", Link.READABLE, "", text, title))
    onward = refresh[1] if refresh and refresh[0] <= 10 and len(core) < 2 * SHELL_CHARACTERS else ""
    return Parsed(replace(page, text=text), onward)


def _is_prose(text: str) -> bool:
    """An unclosed <nav> or a <noscript> can hold a whole article."""
    return sum(len(line) for line in text.split("\n") if len(line) > 200) > 3_000


def parse(body: bytes, charset: str | None) -> Document:
    # Servers send ISO-8859-1 by default, whatever the page is in, and its <meta> then knows better.
    label = None if (charset or "").lower() in ("", "iso-8859-1") else charset
    # Sites that moved to UTF-8 often still declare their old encoding, whose text is never valid UTF-8.
    with suppress(UnicodeDecodeError):
        if not body.isascii() and body.decode():
            label = "utf-8"
    try:
        return turbohtml.parse(
            body, encoding=label, detect_encoding=True, positions=False, allow_declarative_shadow_roots=False
        )
    except LookupError:
        return parse(body, None)


def text_of(document: Node) -> str:
    for raised in document.select("sup"):
        # Otherwise 10<sup>6</sup> would read as 106, and a footnote would join the figure before it.
        if raised.text.lstrip("-−+")[:1].isdigit():
            raised.insert(0, Text("^"))
    for apart in document.select("button, label, svg text"):
        apart.append(Text(" "))
    for icon in document.select("td > img[alt], td > span > img[alt]"):
        # A tick or a cross is often all that a cell says.
        if icon.parent and not icon.parent.text.strip():
            icon.replace_with(Text(icon.attr("alt") or ""))
    for table in reversed(document.select("table")):
        _flatten(table)
    return lines_of(document.to_text(LAYOUT))


def lines_of(text: str) -> str:
    lines = (_squeezed(line) for line in text.splitlines() if line)
    return "\n".join(line for line in lines if line and line != "-")


def _squeezed(line: str) -> str:
    if not line.isprintable():
        return " ".join(_INVISIBLE.sub("", line).split())
    return " ".join(line.split()) if "  " in line else line.strip()


def _flatten(table: Element) -> None:
    """A table of data becomes one line a row. One that lays out a page becomes its cells' blocks."""
    cells = table.select("td, th")
    rows: list[list[str]] = []
    if table.select_one("[data-drb-rows]") is None and all(len(c.text) <= LONGEST_CELL for c in cells):
        for block in table.select("br, p, div, li"):
            block.insert_after(Text(" "))
        with suppress(ValueError):
            rows = [[" ".join(cell.split()) for cell in row] for row in table.rows()]
    block = Element("div", {"data-drb-rows": ""})
    block.extend(Element("div", children=list(caption.children)) for caption in table.select("caption"))
    if len(rows) > 1 and len(rows[0]) > 1:
        block.extend(Element("div", children=[Text(_row(row))]) for row in rows if any(row))
    else:
        block.extend(Element("div", children=list(cell.children)) for cell in cells)
    table.replace_with(block)


def _row(cells: list[str]) -> str:
    """A short cell that spans columns heads each of them, and a long one is a note, said once."""
    said = [
        "" if len(cell) > 60 and cell == before else cell
        for before, cell in zip(["", *cells], cells, strict=False)
    ]
    while not said[-1]:
        said.pop()
    return f"| {' | '.join(cell.replace('|', '¦') for cell in said)} |"
