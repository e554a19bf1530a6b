"""A task's checklist, as users and benchmarks write it."""

import math
import re
from collections.abc import Collection, Iterable, Iterator

from drb_async.errors import UsageError
from drb_async.records.checklists import Checklist, Item
from drb_async.reports.fields import Row, field_key

FIELDS = ("checklist", "rubric", "rubrics")
MOST_ITEMS = 1_000
_CRITERION = ("criterion", "requirement", "text")
_WEIGHT = ("weight", "points")
_GROUP = ("group", "axis", "category")
_LIKE_CRITERIA = re.compile("checklist|rubric|criteri")
_FAULT = re.compile("(is)?(negative|fault|penalty)")
_BULLET = re.compile(r"^\s*(?:(?:[-*•]|\d{1,3}[.)])\s+)?(?:\[[ xX]?\]\s+)?")
_MEANT_AS_JSON = re.compile(r"""\s*(?:\{|\[\s*["'{“‘])""")
_FORMS = 'Give a list of texts, or of objects such as {"criterion": "...", "weight": 2, "group": "..."}.'


def read_checklist(row: Row) -> Checklist | None:
    """None for a row that has none."""
    given = {name: row.nested(name) for name in FIELDS}
    filled = [name for name, value in given.items() if value not in (None, [], {})]
    if not filled:
        return None
    if filled[1:]:
        raise UsageError(f'{row.place}: both "{filled[0]}" and "{filled[1]}" hold criteria.\nJoin them.')
    place = f"{row.place}, {filled[0]}"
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
    for name, value in row.fields.items():
        is_like = _LIKE_CRITERIA.search(field_key(name)) and field_key(name) not in understood
        if is_like and _may_be_criteria(value):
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
        lines = (_BULLET.sub("", line).strip() for line in value.split("\n"))
        yield from (Item(line, group=group) for line in lines if line)
    elif isinstance(value, list):
        yield from (_item(one, f"{place}, item {n}", group) for n, one in enumerate(value, 1))
    elif isinstance(value, dict) and not group and all(isinstance(one, list) for one in value.values()):
        for name, items in value.items():
            yield from read_items(items, f"{place}.{name[:40]}", " ".join(name.split()))
    else:
        raise UsageError(f"{place}: these are not criteria.\n{_FORMS}")


def _item(value: object, place: str, group: str) -> Item:
    if not isinstance(value, str | dict):
        raise UsageError(f"{place}: this is not a criterion.\n{_FORMS}")
    row = Row(place, value if isinstance(value, dict) else {"criterion": value})
    if not (criterion := row.text(*_CRITERION, required=True).strip()):
        raise UsageError(f"{place}: the criterion is blank. Say what is to be judged, or remove it.")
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
            if type(value) in (int, float) and not re.search("(id|index|number)$", field_key(name)):
                raise UsageError(
                    f'{row.place}: no "weight", and "{name[:40]}" may mean one.\n'
                    'Add "weight", below 0 for a fault.'
                )
        return 1.0
    try:
        weight = float(str(written).replace("−", "-"))
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        raise UsageError(f"{row.place}: the weight is {str(written)[:40]}. Give a number, such as 2 or -1.")
    return weight
