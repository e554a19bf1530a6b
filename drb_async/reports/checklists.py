"""A task's checklist, as users and benchmarks write it."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from drb_async.errors import UsageError
from drb_async.records.reports import Checklist, Item
from drb_async.reports.fields import Row, as_number, field_key

FIELDS = ("checklist", "rubric", "rubrics")
MOST_ITEMS = 1_000
_CRITERION = ("criterion", "requirement", "text")
_WEIGHT = ("weight", "weights", "points")
_GROUP = ("group", "axis", "category")
_LIKE_CRITERIA = re.compile("checklist|rubric|criteri|评分标准|评分细则")
_FAULT = re.compile("(is)?(negative|fault|penalty)")
_BULLET = re.compile(r"\s*(?:(?:[-*–]|\d{1,3}[.)])\s+|[•☐□]\s*|\d{1,3}[、．]\s*)?(?:\[[ xX]?\]\s+)?")
_HEADING = re.compile(r"#+ +(.+?)[:：]?|([^:：]{1,40})[:：]")
_SEVERAL = re.compile(r"[;；|]\s*\w|^1[.)、].*\W2[.)、]|^\[[^\]]*,[^\]]*\]$")
_POINTS = (
    r"(?:(?:weight|权重)\W{0,3}[\d.]+|[-+−][\d.]+(?: ?(?:points?|pts?|分))?|[\d.]+ ?(?:points?|pts?|分))"
)
_WEIGHT_IN_WORDS = re.compile(rf"^{_POINTS}[:： ]|[(\[（]{_POINTS}[)\]）]|[|;\t] ?{_POINTS}$", re.IGNORECASE)
_NUMBER = re.compile(r"[-+−–]?\d+(?:[.,]\d+)?")
_MEANT_AS_JSON = re.compile(r"""\s*(?:\{|\[\s*["'{“‘])""")
_FORMS = 'Give a list of texts, or of objects such as {"criterion": "...", "weight": 2, "group": "..."}.'
_BY_ROW = 'In a table, give each a row, with the columns "criterion", "weight" and "group".'


def with_rows_joined(rows: Iterable[Row], task_fields: Sequence[Sequence[str]]) -> Iterator[Row]:
    """A table may give each criterion a row, and name the task in every row or only in its first."""
    tasks: dict[tuple[str, ...], Row] = {}
    items: list[object] = []
    for row in rows:
        name = row.find("criterion")
        if not name and row.find(*_WEIGHT):
            name = next((n for n in FIELDS if _is_one_line(row.nested(n))), None)
        if not name:
            yield row
            continue
        own = {row.find(*names) for names in ((name,), _WEIGHT, _GROUP)}
        if any(task := tuple(row.text(*names).strip() for names in task_fields)) or not tasks:
            # A spreadsheet's merged cells are blank below their first row.
            key = next((known for known in tasks if task[0] and task == (known[0], "")), task)
            rest = {field: value for field, value in row.fields.items() if field not in own}
            if any(map(row.get, {*FIELDS} - {name})):
                raise UsageError(f'{row.place}: "{name}" and another field hold criteria.\nJoin them.')
            items = tasks.setdefault(key, Row(row.place, rest | {"checklist": []})).fields["checklist"]
        given = {"criterion": row.get(name), "weight": row.get(*_WEIGHT), "group": row.get(*_GROUP)}
        if given["criterion"] is not None or given["weight"] is not None:
            _item(given, row.place, "")  # so that an error names the row
            items.append(given)
    yield from tasks.values()


def _is_one_line(value: object) -> bool:
    return isinstance(value, str) and "\n" not in value.strip() and not _MEANT_AS_JSON.match(value)


def read_checklist(row: Row) -> Checklist | None:
    """None for a row that has none."""
    given = {name: row.nested(name) for name in FIELDS}
    filled = [name for name, value in given.items() if value not in (None, [], {})]
    if not filled:
        return None
    if filled[1:]:
        raise UsageError(f'{row.place}: both "{filled[0]}" and "{filled[1]}" hold criteria.\nJoin them.')
    place = f"{row.place}, {filled[0]}"
    if row.get(*_WEIGHT) is not None:
        raise UsageError(f'{place}: "{row.find(*_WEIGHT)}" beside it is not read.\n{_FORMS} {_BY_ROW}')
    return checklist_of(read_items(given[filled[0]], place), place)


def is_in(row: Row) -> bool:
    return any(field_key(name) in FIELDS and _may_be_criteria(value) for name, value in row.fields.items())


def _may_be_criteria(value: object) -> bool:
    """A number or one word, such as a `rubric_id`, is no criterion."""
    if isinstance(value, str):
        return bool(re.search(r"\S\s+\S|[\u3400-\u9fff]{4}", value))
    return isinstance(value, list | dict) and bool(value)


def refuse_unread_criteria(row: Row, read: Collection[str]) -> None:
    """`read` names the fields that are."""
    understood = set(map(field_key, read))
    others = {name: value for name, value in row.fields.items() if field_key(name) not in understood}
    inner = {f"{n}.{key}": v for n, one in others.items() if isinstance(one, dict) for key, v in one.items()}
    for name, value in (others | inner).items():
        if _LIKE_CRITERIA.search(field_key(name)) and _may_be_criteria(value):
            raise UsageError(
                f'{row.place}: "{name[:40]}" looks like criteria, and no field of that name is read.\n'
                'Put them in "checklist", or remove the field.'
            )


def checklist_of(items: Iterable[Item], place: str) -> Checklist:
    checklist = Checklist(tuple(items))
    if len(checklist.items) > MOST_ITEMS:
        raise UsageError(f"{place}: {len(checklist.items):,} criteria is over the limit of {MOST_ITEMS:,}.")
    if not 0 < sum(abs(item.weight) for item in checklist.items) < math.inf:
        raise UsageError(f"{place}: no criterion has a weight that gives a score.\n{_FORMS}")
    return checklist


def read_items(value: object, place: str, group: str = "") -> Iterator[Item]:
    """From a list, from lists under their groups' names, or from a cell with a criterion on each line."""
    if isinstance(value, str):
        if _MEANT_AS_JSON.match(value):
            raise UsageError(
                f"{place}: this starts like JSON, and is not valid JSON.\n"
                "Use straight double quotation marks, as json.dumps does, or put a criterion on each line."
            )
        yield from _typed(value, place, group)
    elif isinstance(value, list):
        yield from (_item(one, f"{place}, item {n}", group) for n, one in enumerate(value, 1))
    elif isinstance(value, dict) and not group and all(isinstance(one, list) for one in value.values()):
        for name, items in value.items():
            yield from read_items(items, f"{place}.{name[:40]}", " ".join(name.split()))
    else:
        raise UsageError(f"{place}: these are not criteria.\n{_FORMS}")


def _typed(cell: str, place: str, group: str) -> list[Item]:
    """A criterion on each line, under headings if they have groups. An indented line goes on."""
    lines = [line for line in cell.split("\n") if line.strip()]
    if len(lines) == 1 and _SEVERAL.search(cell.strip()):
        raise UsageError(
            f"{place}: it is not clear if this line is one criterion or several.\n"
            'Put each on a line of its own, or in a list such as ["...", "..."].'
        )
    items: list[Item] = []
    margin = None  # where the words of the last item with a bullet start
    for line in lines:
        text = _BULLET.sub("", line, count=1).strip()
        indent, start = len(line) - len(line.lstrip()), line.find(text)
        if start == indent and (heading := _HEADING.fullmatch(text)) and line is not lines[-1]:
            group, margin = heading[1] or heading[2], None
        elif start == indent and margin is not None and indent >= margin:
            items[-1] = Item(f"{items[-1].criterion} {text}", group=group)
        elif text:
            items.append(_item(text, place, group))
            margin = start if start > indent else None
    return items


def _item(value: object, place: str, group: str) -> Item:
    if not isinstance(value, str | dict):
        raise UsageError(f"{place}: this is not a criterion.\n{_FORMS}")
    row = Row(place, value if isinstance(value, dict) else {"criterion": value})
    if not (criterion := row.text(*_CRITERION, required=True).strip()):
        raise UsageError(f"{place}: the criterion is blank. Say what is to be judged, or remove it.")
    if row.get(*_WEIGHT) is None and (typed := _WEIGHT_IN_WORDS.search(criterion)):
        raise UsageError(
            f'{place}: "{typed[0].strip()}" may be a weight, and is not read.\n{_FORMS} {_BY_ROW}'
        )
    weight = _weight(row)
    for name, given in row.fields.items() if weight > 0 else ():
        is_other = name not in (row.find(*_CRITERION), row.find(*_GROUP))
        if is_other and _FAULT.fullmatch(field_key(name if given is True else str(given)[:20])):
            raise UsageError(f'{place}: "{name[:40]}" is not read.\nGive a fault a weight below 0.')
    return Item(criterion, weight, " ".join(row.text(*_GROUP).split()) or group)


def _weight(row: Row) -> float:
    if (written := row.get(*_WEIGHT)) is None:
        # A misspelt weight must not pass for a weight of 1.
        for name, value in row.fields.items():
            is_figure = type(value) in (int, float) or _NUMBER.fullmatch(str(value).strip())
            is_read = name in (row.find(*_CRITERION), row.find(*_GROUP))
            if is_figure and not is_read and not re.search("(id|index|number)$", field_key(name)):
                raise UsageError(
                    f'{row.place}: no "weight", and "{name[:40]}" may mean one.\n'
                    'Add "weight", below 0 for a fault.'
                )
        return 1.0
    # A comma before one or two digits is a decimal comma.
    weight = as_number(re.sub(r",(?=\d\d?\s*$)", ".", re.sub("[−–]", "-", str(written))))
    if not math.isfinite(weight):
        raise UsageError(f"{row.place}: the weight is {str(written)[:40]}. Give a number, such as 2 or -1.")
    return weight
