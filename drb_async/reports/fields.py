"""One row of a user's data, and its fields however they are spelled."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from drb_async.errors import UsageError

ID = ("id", "task_id", "question_id", "query_id", "qid")
PROMPT = ("prompt", "question", "query")
ARTICLE = ("article", "response", "report")
MAX_NESTING = 100
MAX_FILE_BYTES = 2_000_000_000
# A row may hold a whole trace of tool calls beside its report, and JSON spells a Chinese character in six.
MAX_ROW_CHARACTERS = 100_000_000

_SURROGATE = re.compile("[\ud800-\udfff]")
_WORDS = re.compile(r"[^\W\d]{2},? [^\W\d]|[\u3040-\u9fff]{4}")
_NO_ANSWER = ("user", "human", "system", "developer", "tool", "reasoning", "thinking")
_NO_REPORT = re.compile(
    r"(?i)^(input|request|model|title|name|topic|status|sources|citations|tools?|tool_calls|search_results)$"
    r"|error|exception|traceback|instruction|system|reason|thinking|explanation|criteri|rubric|reference|description"
)
_KINDS = {dict: "an object", list: "a list", bool: "true or false", int: "a number", float: "a number"}


@lru_cache(maxsize=1024)
def field_key(name: str) -> str:
    """Makes one name of "Task ID", "task_id" and "taskId"."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def at(value: Any, *path: object) -> Any:
    """What lies down a path of names and positions, or None."""
    for step in path:
        if isinstance(value, list | tuple) and re.fullmatch(r"-?[0-9]{1,9}", text := str(step)):
            value = value[int(text)] if -len(value) <= int(text) < len(value) else None
        elif isinstance(value, Mapping) and isinstance(step, str):
            spelled = (name for name in value if field_key(str(name)) == field_key(step))
            value = value.get(step if step in value else next(spelled, step))
        else:
            return None
    return value


def decoded(value: Any) -> Any:
    """A table's cell holds a list or an object as JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
    return value


def clean_text(text: str) -> str:
    """Text that msgspec and SQLite can hold, with "\\n" line ends."""
    try:
        text.encode()
    except UnicodeEncodeError:
        text = _SURROGATE.sub("\ufffd", text)
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff")


def as_number(value: object) -> float:
    """NaN for what is no number, so that it fails every check of a range."""
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def clean_id(value: object) -> str:
    """7, "7" and 7.0 are one id."""
    text = str(value).strip()
    whole = re.fullmatch(r"(\d+)[.,]0{1,2}", text)
    return whole[1] if whole else text


def _clean(value: object, place: str, depth: int = 0) -> Any:
    if isinstance(value, str):
        return clean_text(value)
    if depth > MAX_NESTING:
        raise UsageError(f"{place}: nested more than {MAX_NESTING} deep. Leave out the nested field.")
    if isinstance(value, Mapping):
        return {clean_text(str(key)): _clean(item, place, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_clean(item, place, depth + 1) for item in value]
    # pandas spells a missing value NaN.
    return None if isinstance(value, float) and math.isnan(value) else value


class Row(Struct, frozen=True):
    """Each look-up takes a field's name and then its aliases. `option` is the one that names it otherwise."""

    place: str  # "a.jsonl, line 41"
    fields: dict[str, Any]
    given: Any = None  # before cleaning, which would move the text under an annotation's offsets

    @classmethod
    def of(cls, place: str, value: object) -> Self:
        if not isinstance(value, Mapping):
            kind = "null" if value is None else _KINDS.get(type(value), "text")
            raise UsageError(f'{place}: a row is an object such as {{"id": 1, ...}}, and this is {kind}.')
        return cls(clean_text(place), _clean(value, place), value)

    def with_paths(self, names: Iterable[str | None]) -> Self:
        """With a field for each dotted path, such as "messages.-1.content", that leads somewhere."""
        paths = [name for name in names if name and "." in name and self.find(name) is None]
        found = {path: value for path in paths if (value := self.original(path)) is not None}
        return replace(self, fields=self.fields | _clean(found, self.place)) if found else self

    def original(self, path: str) -> Any:
        """The value of a field or a dotted path as it was saved."""
        if (value := at(self.given, path)) is not None:
            return value
        first, *rest = path.split(".")
        return at(decoded(at(self.given, first)), *rest)

    def find(self, *names: str, option: str = "") -> str | None:
        """The field's name as this row spells it. The first name wins; two aliases must agree."""
        for wanted in ({field_key(names[0])}, set(map(field_key, names[1:]))):
            found = [name for name in self.fields if field_key(name) in wanted]
            filled = [name for name in found if self.fields[name] not in (None, "")]
            if rival := next((n for n in filled[1:] if self.fields[n] != self.fields[filled[0]]), None):
                choose = f", or choose with {option}" if option else ""
                raise UsageError(
                    f'{self.place}: both "{filled[0]}" and "{rival}" could be the {names[0]}.\n'
                    f"Rename one{choose}."
                )
            if found:
                return (filled or found)[0]
        return None

    def get(self, *names: str, option: str = "") -> Any:
        """None for a field that is missing, null or an empty cell."""
        name = self.find(*names, option=option)
        value = None if name is None else self.fields[name]
        return None if isinstance(value, str) and not value.strip() else value

    def require(self, *names: str, option: str = "") -> Any:
        """Like `get`, but the field must be there."""
        if self.find(*names, option=option) is None:
            raise self.missing(names[0], option)
        return self.get(*names, option=option)

    def text(self, *names: str, option: str = "", required: bool = False) -> str:
        """A field as text, which is empty where `get` gives None."""
        value = (self.require if required else self.get)(*names, option=option)
        if isinstance(value, dict | list | bool):
            kind = "true or false" if isinstance(value, bool) else _KINDS[type(value)]
            other = f", or {self._choice(names[0], option)}" if option else ""
            raise UsageError(f'{self.place}: "{self.find(*names)}" is {kind}. Make it text{other}.')
        return "" if value is None else str(value)

    def id(self, *names: str, option: str = "") -> str:
        return clean_id(self.text(*(names or ID), option=option))

    def integer(self, *names: str) -> int | None:
        if not (text := self.id(*names)):
            return None
        if not re.fullmatch(r"[0-9]{1,15}", text):
            raise UsageError(f'{self.place}: "{names[0]}" is {text[:40]!r}. Give a whole number.')
        return int(text)

    def nested(self, *names: str) -> Any:
        """A list or an object, which a CSV cell holds as JSON. Any other value comes back as it is."""
        value = self.get(*names)
        return _clean(decoded(value), self.place) if isinstance(value, str) else value

    def missing(self, name: str, option: str = "") -> UsageError:
        names = [found[:40] for found in self.fields]
        found = ", ".join(names[:20]) + (", ..." if names[20:] else "")
        way_out = "Add the field, or rename the one that holds it."
        if option:
            way_out = f"Rename the field, or {self._choice(name, option)}."
        return UsageError(f'{self.place}: no "{name}" field (found: {found or "none"}).\n{way_out}')

    def _choice(self, name: str, option: str) -> str:
        if likely := self.likely(name):
            return f'pass {option} "{likely}"' if " " in likely else f"pass {option} {likely}"
        return f"name it with {option}, which takes a path such as result.text"

    def likely(self, name: str) -> str | None:
        """The path of the longest prose that has no other meaning."""
        texts = dict(_prose(self.fields, ()))
        taken = set(map(field_key, ID + PROMPT + (ARTICLE if name != "article" else ())))
        paths = [path for path in texts if field_key(path[-1]) not in taken]
        return ".".join(max(paths, key=texts.__getitem__)) if paths else None


def _prose(value: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], int]]:
    if isinstance(value, str) and _WORDS.search(value[:500]):
        yield path, len(value)
    elif isinstance(value, list):
        # Conversations differ in length, and end with the answer.
        yield from _prose(value[-1], (*path, "-1")) if value else ()
    elif isinstance(value, dict) and (value.get("role") or value.get("type")) not in _NO_ANSWER:
        for name, item in value.items():
            yield from () if _NO_REPORT.search(name) else _prose(item, (*path, name))
