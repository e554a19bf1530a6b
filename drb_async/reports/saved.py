"""A row that holds an API reply, brought into the usual form of id, prompt, article and sources."""

import re
from collections.abc import Iterable

from drb_async.errors import UsageError
from drb_async.reports.fields import ARTICLE, ID, PROMPT, Row, at, decoded, field_key
from drb_async.reports.replies import SavedReply, prompt_in, read_reply, same_words, with_annotations
from drb_async.reports.sources import SOURCES

_REPLY_FIELDS = ("object", "choices", "candidates", "outputs", "steps", "role", "usage")
_REQUESTS = ("input", "messages", "request.messages", "request.input", "request.contents")
_NAMED_LIKE_A_REPORT = re.compile(r"(?i)(report|article|answer|output)$")


def is_bare_reply(row: Row) -> bool:
    """Its id is the service's, and names no task."""
    whole = any(row.find(name) is not None for name in _REPLY_FIELDS) and read_reply(row.given) is not None
    return whole and not row.id().isdecimal() and all(row.find(name) is None for name in (*PROMPT, *ID[1:]))


def holds_report(row: Row, article_field: str | None = None) -> bool:
    names = {field_key(name) for name in (*ARTICLE, article_field or "article")}
    named = not names.isdisjoint(map(field_key, row.with_paths([article_field]).fields))
    return named or _only_reply(row) is not None


def unpacked(row: Row, article: tuple[str, ...], chosen: Iterable[str | None], file_id: str) -> Row:
    """`article` are the names of that field, and `chosen` the fields that the options name."""
    name = row.find(*article, option="--article-field")
    value = row.original(name) if name else None
    value = held if read_reply(held := decoded(value)) else value
    if name and isinstance(value, str):
        return _with_citations(row, name, value)
    if (reply := read_reply(value) if name and not row.get("custom_id") else _reply(row)) is None:
        return row
    if reply.failure:
        raise UsageError(
            f"{row.place}: the saved reply holds no finished answer ({reply.failure[:200]!r}).\n"
            "Ask for it again, or remove it."
        )
    kept = {field_key(n) for n in (*ID, *PROMPT, "agent", "generated", "sources", *filter(None, chosen))}
    fields = {n: v for n, v in row.fields.items() if name or field_key(n) in kept}
    prompt = reply.prompt or next(filter(None, (prompt_in(row.original(n)) for n in _REQUESTS)), "")
    if prompt and row.find(*PROMPT) is None:
        fields["prompt"] = prompt
    if id := _id(row, file_id, has_prompt=bool(prompt or row.get(*PROMPT))):
        fields["id"] = id
    fields |= {name or "article": reply.article} | ({"sources": reply.sources} if reply.sources else {})
    return Row.of(row.place, fields)


def _with_citations(row: Row, name: str, text: str) -> Row:
    """A text keeps the citations of the reply that it lies in or was copied from, and those beside it."""
    steps = [name] if name in row.given else name.split(".")
    around = [row.given, *(decoded(row.original(".".join(steps[:n]))) for n in range(1, len(steps)))]
    replies = map(read_reply, [*around, *(value for value in row.given.values() if isinstance(value, dict))])
    if reply := next((one for one in replies if one and same_words(one.plain, text) and one.plain), None):
        article, sources = text if same_words(reply.article, text) else reply.article, reply.sources
    else:
        article = with_annotations(text, around[-1])
        article = with_annotations(text, row.given) if article == text else article
        sources = next(filter(None, (at(holder, n) for holder in around[1:] for n in SOURCES)), [])
    found: dict[str, object] = {name: article} if article != text else {}
    if sources and not any(row.get(n) for n in SOURCES):
        found |= {"sources": sources}
    return Row.of(row.place, row.fields | found) if found else row


def _only_reply(row: Row) -> SavedReply | None:
    """The row itself, or its one field that holds a reply, whatever that is called."""
    if reply := read_reply(row.given):
        return reply
    inner = (read_reply(value) for value in row.given.values() if isinstance(value, dict))
    replies = [reply for reply in inner if reply and reply.article]
    return replies[0] if len(replies) == 1 else None


def _reply(row: Row) -> SavedReply | None:
    """An agent's last message may only announce a report that stands in another field."""
    reply, path = _only_reply(row), row.likely("article")
    if reply and path and _NAMED_LIKE_A_REPORT.search(path):
        return reply if len(reply.article) >= len(str(row.original(path)).strip()) else None
    return reply


def _id(row: Row, file_id: str, *, has_prompt: bool) -> str:
    # In a batch's results, "id" is the request's.
    if own := row.id("custom_id") or next(filter(None, map(row.id, ID[1:])), ""):
        return row.id() if row.id().isdecimal() else own
    if file_id and is_bare_reply(row):
        return file_id
    position = row.place.rpartition(", ")[2].replace(" ", "-")
    return row.id() or row.id("key") or ("" if has_prompt else file_id or position)
