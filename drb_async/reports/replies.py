"""The report in a saved API reply or conversation, which is known by its shape."""

import re
from collections.abc import Iterator
from itertools import dropwhile, groupby
from typing import Any

from msgspec import Struct

from drb_async.judges.makers import maker
from drb_async.judges.wire import Annotation, CitedText
from drb_async.reports.fields import at, clean_id, decoded
from drb_async.reports.links import with_links

# What batch results, asynchronous jobs and agent frameworks put around a reply.
_ENVELOPES = ("response", "body", "result", "message", "output", "values", "outputs")
_UNFINISHED = ("failed", "errored", "cancelled", "canceled", "expired", "queued", "in_progress", "created")
_ASSISTANT, _USER = ("assistant", "ai", "model", "role_assistant"), ("user", "human")
_TEXT = ("text", "output_text", "input_text", None)
_EXCERPTS = ("text", "content", "page_content", "snippet")
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)
_LONGEST_ASIDE = 400


class SavedReply(Struct, frozen=True):
    article: str = ""
    sources: list[Any] = []  # what markers such as [1] count through
    prompt: str = ""
    failure: str = ""  # why the service gave no answer
    plain: str = ""  # as the service wrote it, with no links added


def read_reply(value: Any, depth: int = 0) -> SavedReply | None:
    """None for what is no reply, message, list of messages or list of content blocks."""
    if isinstance(value, list) and value:
        if all(map(_role, value)):
            return _conversation(value)
        if is_stream(value):
            return read_reply(_joined(value))
        kinds = [at(item, "type") for item in value]
        if "message" in kinds:
            return _items(value)
        return _reply(_blocks(value)) if "text" in kinds or "output_text" in kinds else None
    if not isinstance(value, dict) or depth > 4:
        return None
    inner = (read_reply(at(value, name), depth + 1) for name in (*_ENVELOPES, "messages"))
    found = _whole(value) or next(filter(None, inner), None)
    return SavedReply(failure=failure) if (failure := _failure(value, found, depth)) else found


def is_conversation(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_role, value))


def is_stream(value: Any) -> bool:
    """Gemini streams one reply as a list, in which only the last piece has finished."""
    pieces = [at(piece, "candidates", 0) for piece in _list(value)]
    finished = [bool(at(piece, "finish_reason")) for piece in pieces]
    return len(pieces) > 1 and all(pieces) and finished[-1] and not any(finished[:-1])


def _joined(stream: list[Any]) -> dict[str, Any]:
    pieces = [at(piece, "candidates", 0) for piece in stream]
    parts = [part for piece in pieces for part in _list(at(piece, "content", "parts"))]
    grounding = next(filter(None, map(_grounding, reversed(pieces))), None)
    return {"candidates": [{"content": {"parts": parts}, "grounding_metadata": grounding}]}


def with_annotations(article: str, holder: Any) -> str:
    """For annotations that were saved beside the text. A list of plain sources changes nothing."""
    cited = _beside(article, holder)
    placed = tuple(one for one in cited.annotations if one.end)
    return with_links([CitedText(article, placed)]) if placed else article


def _beside(text: str, holder: Any) -> CitedText:
    if grounding := _grounding(holder):
        return _grounded([text], grounding)
    annotations, citations, sources = (
        _list(decoded(at(holder, name))) for name in ("annotations", "citations", "sources")
    )
    # The offsets of a source that has text are its place in its own document.
    placed = [one for one in sources if _offsets(one) and not any(at(one, name) for name in _EXCERPTS)]
    return _cited(text, annotations or citations or placed)


def _grounding(holder: Any) -> Any:
    """Google's own, or where LangChain and LiteLLM put it."""
    return (
        decoded(at(holder, "grounding_metadata"))
        or at(holder, "response_metadata", "grounding_metadata")
        or at(holder, "vertex_ai_grounding_metadata", 0)
    )


def prompt_in(value: Any) -> str:
    """The first thing that the user said."""
    if isinstance(value, str):
        return value
    said = (at(one, "content") or at(one, "parts") for one in _list(value) if _role(one) in _USER)
    return "\n".join(part.text for part in _blocks(next(said, None)))


def _whole(reply: dict[str, Any]) -> SavedReply | None:
    listed = _listed(reply)
    in_bytes = maker(str(at(reply, "model"))) == "google"
    for choices in ("choices", "outputs"):
        if isinstance(message := at(reply, choices, -1 if choices == "outputs" else 0, "message"), dict):
            grounded = {"grounding_metadata": grounding} if (grounding := _grounding(reply)) else {}
            return _reply(_message(message | grounded, in_bytes), listed)
    if isinstance(candidate := at(reply, "candidates", 0), dict) and (
        at(candidate, "content", "parts") or at(candidate, "finish_reason")
    ):
        texts = [
            at(part, "text") if _is_text(part) else "" for part in _list(at(candidate, "content", "parts"))
        ]
        return _reply([_grounded(texts, _grounding(candidate))])
    output = _list(at(reply, "output"))
    if at(reply, "object") == "response" or any(at(item, "type") == "message" for item in output):
        return _items(output, listed)
    if blocks := _interaction(reply):
        return _reply(_blocks(blocks, in_bytes=True), prompt=prompt_in(at(reply, "input")))
    return _reply(_message(reply), listed) if _role(reply) in _ASSISTANT else None


def _listed(reply: Any) -> list[Any]:
    """LangChain keeps the service's own fields apart."""
    holders = (reply, at(reply, "additional_kwargs"))
    lists = (_list(at(holder, name)) for holder in holders for name in ("citations", "search_results"))
    return next(filter(None, lists), [])


def _failure(reply: dict[str, Any], found: SavedReply | None, depth: int) -> str:
    status = str(at(reply, "status") or at(reply, "type")).lower()
    error = at(reply, "error", "message") or at(reply, "error", "error", "message")
    if status in _UNFINISHED and (found or depth or at(reply, "object")):
        return f"{status}: {error}" if error else status
    return str(error) if error and not (found and found.article) else ""


def _interaction(reply: dict[str, Any]) -> list[Any]:
    steps = [step for step in _list(at(reply, "steps")) if at(step, "type") == "model_output"]
    blocks = [block for step in steps for block in (*_list(at(step, "content")), {"type": "end"})]
    outputs = _list(at(reply, "outputs"))
    return blocks or (outputs if any(at(block, "type") == "text" for block in outputs) else [])


def _items(items: list[Any], listed: list[Any] | None = None) -> SavedReply:
    said = [one for one in items if at(one, "type") == "message" and _role(one) not in _USER]
    parts = [part for one in said if at(one, "phase") != "commentary" for part in _message(one)]
    results = [r for one in items if at(one, "type") == "search_results" for r in _list(at(one, "results"))]
    return _reply(parts, listed or results, prompt_in(items))


def _conversation(messages: list[Any]) -> SavedReply | None:
    answers = [message for message in messages if _role(message) in _ASSISTANT]
    if not answers:
        return None
    return _reply(_message(answers[-1]), _listed(answers[-1]), prompt_in(messages))


def _role(message: Any) -> str:
    kind = at(message, "type")
    role = at(message, "role") or (kind if kind in ("ai", "human", "system", "tool") else "")
    is_message = isinstance(message, dict) and not {"content", "parts", "tool_calls"}.isdisjoint(message)
    return role.lower() if isinstance(role, str) and is_message else ""


def _message(message: Any, in_bytes: bool = False) -> list[CitedText]:
    content = at(message, "content") or at(message, "parts")
    return [_beside(content, message)] if isinstance(content, str) else _blocks(content, in_bytes)


def _blocks(blocks: Any, in_bytes: bool = False) -> list[CitedText]:
    """Neighbouring blocks of text are one text, which was cut where a citation starts or ends."""
    if isinstance(blocks, str):
        return [CitedText(blocks)]
    parts = []
    for is_text, run in groupby(map(_flat, _list(blocks)), _is_text):
        text, annotations = "", []
        for block in run if is_text else ():
            own = _list(at(block, "annotations")) or _list(at(block, "citations"))
            cited = _cited(at(block, "text"), own, in_bytes)
            if text and at(block, "type") == "output_text":
                text += "\n\n"
            annotations += [
                Annotation(len(text) + one.start, len(text) + one.end, one.url) if one.end else one
                for one in cited.annotations
            ]
            text += cited.text
        parts += [CitedText(text, tuple(annotations))] if text.strip() else []
    return parts


def _flat(block: Any) -> Any:
    """An OpenAI assistant's text is an object."""
    if (value := at(block, "text", "value")) is None:
        return block
    return {"type": "text", "text": value, "annotations": at(block, "text", "annotations")}


def _is_text(block: Any) -> bool:
    return isinstance(at(block, "text"), str) and at(block, "type") in _TEXT and not at(block, "thought")


def _cited(text: str, annotations: list[Any], in_bytes: bool = False) -> CitedText:
    found = []
    for one in annotations:
        if url := _url(one):
            # One that quotes its source covers its whole block. One with no place at all is only listed.
            start, end = _offsets(one) or (0, 0)
            if in_bytes:
                start, end = _code_points(text, start), _code_points(text, end)
            whole = not end and isinstance(at(one, "cited_text"), str)
            found.append(Annotation(start, len(text) if whole else end, url))
    return CitedText(text, tuple(found))


def _url(source: Any) -> str:
    holders = (source, *(at(source, name) for name in ("url_citation", "web_citation", "x_citation", "web")))
    urls = (at(holder, name) for holder in holders for name in ("url", "uri", "source"))
    return next((url for url in (source, *urls) if isinstance(url, str) and "://" in url), "")


def _offsets(annotation: Any) -> tuple[int, int] | None:
    """Protocol buffers leave out a start of 0."""
    holder = at(annotation, "url_citation") or annotation
    start, end = (at(holder, f"{edge}_index") or at(holder, edge) or 0 for edge in ("start", "end"))
    if len(pair := _list(at(holder, "cited_text"))) == 2:
        start, end = pair
    start, end = clean_id(start), clean_id(end)  # a table turns 7 into 7.0 or "7"
    usable = re.fullmatch(r"[0-9]{1,9} [0-9]{1,9}", f"{start} {end}") and int(end)
    return (int(start), int(end)) if usable else None


def _code_points(text: str, offset: int) -> int:
    encoded = text.encode(errors="replace")
    return len(encoded[:offset].decode(errors="ignore")) + max(0, offset - len(encoded))


def _grounded(texts: list[str], grounding: Any) -> CitedText:
    """A segment counts bytes, from the start of its part. Where it quotes its words, those decide."""
    text = "".join(texts)

    def annotations() -> Iterator[Annotation]:
        for support in _list(at(grounding, "grounding_supports")):
            segment = at(support, "segment")
            part = at(segment, "part_index")
            base = len("".join(texts[: part if isinstance(part, int) else 0]))
            start, end = (base + _code_points(text[base:], n) for n in _offsets(segment) or (0, 0))
            words = at(segment, "text")
            if isinstance(words, str) and words != text[start:end] and words in text and words:
                places = (found.start() for found in re.finditer(re.escape(words), text))
                start = min((abs(place - start), place) for place in places)[1]
                end = start + len(words)
            for index in _list(at(support, "grounding_chunk_indices")):
                chunk = at(grounding, "grounding_chunks", index)
                yield Annotation(
                    start, end, _url(at(chunk, "retrieved_context") or at(chunk, "maps") or chunk)
                )

    return CitedText(text, tuple(annotations()))


def _reply(parts: list[CitedText], listed: list[Any] | None = None, prompt: str = "") -> SavedReply:
    plain = "".join(part.text for part in parts)
    # "I will search for that" is said before the report, and is no part of it.
    parts = [
        *dropwhile(lambda p: not p.annotations and len(p.text) < _LONGEST_ASIDE, parts[:-1]),
        *parts[-1:],
    ]
    annotations = [one for part in parts for one in part.annotations]
    sources = [{"id": at(one, "id"), "url": _url(one)} for one in listed or ()]
    if not any(one.end for one in annotations):
        sources = sources or [{"url": one.url} for one in annotations]
        parts = [CitedText(part.text) for part in parts]
    return SavedReply(_THINKING.sub("", with_links(parts)), sources, prompt, plain=plain)


def same_words(one: str, other: str) -> bool:
    return "".join(one.split()) == "".join(other.split())


def _list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []
