"""Finding the answer in a reply that has more around it: a fence, a sentence, or the model's thoughts."""

import html
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from drb_async.judges.wire import Request

T = TypeVar("T")
# A bracket in prose, as in "see [1]", is no answer, so a list must hold objects.
_LANDMARK = re.compile(r"""(?:\[\s*)?\{\s*"|<(/?)think(?:ing)?>""")
_DECODER = json.JSONDecoder()


def read_reply(text: str, request: Request, parse: Callable[[str], T]) -> tuple[str, T]:
    """The part of the text that is the answer, and what it parses to. Raises ValueError if none is."""
    try:
        return text, parse(text)
    except ValueError as error:
        problem = error
    sent = _letters(request.system + request.shared + request.prompt)
    answers = {}
    for part, value in _json_outside_thoughts(text):
        # A report or a page may hold a verdict on itself, which a judge may quote.
        if (letters := _letters(json.dumps(value, ensure_ascii=False))) in sent or _letters(part) in sent:
            continue
        try:
            answers[letters] = part, parse(part)
        except ValueError as error:
            problem = error
    if len(answers) == 1:
        return answers.popitem()[1]
    raise ValueError("it holds several answers") if answers else problem


def _json_outside_thoughts(text: str) -> list[tuple[str, object]]:
    found: list[tuple[str, object]] = []
    at, thinking = 0, False
    while landmark := _LANDMARK.search(text, at):
        at = landmark.end()
        if landmark[1] is not None:
            # Some servers put the opening tag in the prompt, so that the reply has only the closing one.
            found, thinking = [], not landmark[1]
        elif not thinking:
            with suppress(ValueError):
                value, at = _DECODER.raw_decode(text, landmark.start())
                found.append((text[landmark.start() : at], value))
    return found


def _letters(text: str) -> str:
    """What stays the same when JSON is quoted with another layout or other escapes."""
    return re.sub(r"[\W_]", "", html.unescape(text)).lower()
