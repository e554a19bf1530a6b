"""Finding the answer in a reply that has more around it: a fence, a sentence, or the model's thoughts."""

import html
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

T = TypeVar("T")
# A bracket in prose, as in "see [1]", is no answer, so a list must hold objects.
_LANDMARK = re.compile(r"""(?:\[\s*)?\{\s*"|<(/?)think(?:ing)?>""")
_ONLY_A_FENCE = re.compile(r"\s*+(?:```\w*+\s*+```\s*+)?")
_DECODER = json.JSONDecoder()


def read_reply(text: str, material: str, parse: Callable[[str], T]) -> tuple[str, T]:
    """The part of the text that is the answer, and what it parses to. Raises ValueError if none is.

    `material`, such as a report or a page, may hold a verdict on itself, which a judge may quote.
    """
    with suppress(ValueError, RecursionError):
        if text.startswith('{"') and msgspec.json.decode(text, type=msgspec.Raw):
            return text, parse(text)  # the usual reply has nothing around it
    parts = _json_outside_thoughts(text)
    quotes = []
    if parts and not _ONLY_A_FENCE.fullmatch(text.replace(parts[0][0], "", 1)):
        sent = _letters(material)
        quotes = [part for part, letters in parts if letters in sent or _letters(part) in sent]
    try:
        # A parser may look inside a fence itself, and so find a quote.
        whole = parse(text)
        if not any(_parses_to(whole, quote, parse) for quote in quotes):
            return text, whole
        problem = ValueError("it only quotes what it was sent")
    except ValueError as error:
        problem = error
    answers = {}
    for part, letters in parts:
        try:
            if part not in quotes:
                answers[letters] = part, parse(part)
        except ValueError as error:
            problem = error
    if len(answers) == 1:
        return answers.popitem()[1]
    raise ValueError("it holds several answers") if answers else problem


def _parses_to(answer: T, text: str, parse: Callable[[str], T]) -> bool:
    with suppress(ValueError):
        return parse(text) == answer
    return False


def _json_outside_thoughts(text: str) -> list[tuple[str, str]]:
    """Each part as it is written, and its letters."""
    found: list[tuple[str, str]] = []
    at, thinking = 0, False
    while landmark := _LANDMARK.search(text, at):
        at = landmark.end()
        if landmark[1] is not None:
            # Some servers put the opening tag in the prompt, so that the reply has only the closing one.
            found, thinking = [], not landmark[1]
        elif not thinking:
            with suppress(ValueError, RecursionError):
                value, at = _DECODER.raw_decode(text, landmark.start())
                part, letters = text[landmark.start() : at], _letters(json.dumps(value, ensure_ascii=False))
                found.append((part, letters))
                if isinstance(value, list) and len(value) == 1:  # JSON mode may put the object in a list
                    found.append((part[1:-1], letters))
    return found


def _letters(text: str) -> str:
    """What stays the same when JSON is quoted with another layout or other escapes."""
    return re.sub(r"[\W_]", "", html.unescape(text)).lower()
