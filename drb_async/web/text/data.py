"""Plain text, JSON and XML."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

import turbohtml
from turbohtml import CData, Element, Node, Text

from drb_async.web.text.html import NEVER_READ, lines_of, parse, text_of


def read_plain(body: bytes, charset: str | None) -> str:
    return lines_of(_decode(body, charset))


def read_json(body: bytes, charset: str | None) -> str:
    """Escapes are undone, or Chinese would reach the judge as \\u4e2d."""
    text = _decode(body, charset)
    with suppress(ValueError, RecursionError):
        text = "\n".join(_json_lines(json.loads(text, parse_float=str, parse_int=str), ""))
    return lines_of(text.encode(errors="replace").decode())


def read_xml(body: bytes, charset: str | None) -> str:
    declared = re.match(rb"<\?xml[^>]{0,80}encoding=[\"']([\w-]+)", body)
    text = _decode(body, charset or (declared[1].decode() if declared else None))
    try:
        root = turbohtml.parse_xml(text).root
    except (turbohtml.HTMLParseError, ValueError):
        root = None
    if root is None or root.tag == "html":
        return text_of(turbohtml.parse(text).remove(NEVER_READ))
    return lines_of("\n".join(_xml_lines(root)))


def _decode(body: bytes, charset: str | None) -> str:
    """By a browser's rules for labels and byte-order marks, which are not Python's."""
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return body.decode("utf-16", "replace")
    if body.startswith(b"\xef\xbb\xbf"):
        body, charset = body[3:], "utf-8"
    return "".join(parse(b"<plaintext>" + body, charset).strings)


def _json_lines(value: object, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        flat = [f"{key}: {one}" for key, one in value.items() if not isinstance(one, dict | list)]
        yield f"{name}: {'; '.join(flat)}" if name and flat else "; ".join(flat)
        for key, one in value.items():
            if isinstance(one, dict | list):
                yield from _json_lines(one, key)
    elif isinstance(value, list) and any(isinstance(one, dict | list) for one in value):
        for one in value:
            yield from _json_lines(one, name)
    else:
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        yield f"{name}: {text}" if name else text


def _xml_lines(element: Element) -> Iterator[str]:
    """In data, the names and attributes carry the meaning."""
    children = [child for child in element.children if isinstance(child, Element)]
    mixed = any(isinstance(child, Text | CData) and child.data.strip() for child in element.children)
    notes = [f"{name}={value}" for name, value in element.attrs.items() if not name.startswith("xmlns")]
    text = _xml_text(element).strip() if mixed else ""
    if text or notes:
        yield f"{' '.join([element.tag, *notes])}: {text}"
    for child in () if mixed else children:
        yield from _xml_lines(child)


def _xml_text(node: Node) -> str:
    if isinstance(node, Text | CData):
        return node.data
    return "".join(map(_xml_text, node.children)) if isinstance(node, Element) else ""
