import csv

import pytest

from drb_async import UsageError
from drb_async.records.reports import Item
from drb_async.reports.tasks import read_tasks
from tests.fakes.study import write_jsonl

PLAIN = (Item("Is short"), Item("Is 2. Or -3"))


def read(path, **fields):
    row = {"id": 1, "prompt": "Why?", **fields}
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([row, row.values()])
    else:
        write_jsonl(path, [row])
    return read_tasks(path)[0].checklist


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("t.jsonl", {"checklist": ["Is short", " Is 2. Or -3 "]}),
        (
            "t.jsonl",
            {"Rubrics": [{"id": 7, "requirement": "Is short"}, {"criterion": "Is 2. Or -3", "weight": "1"}]},
        ),
        ("t.csv", {"Check list": '["Is short", "Is 2. Or -3"]', "rubric_id": "v2"}),
        ("t.csv", {"rubric": "Is short\r\n\r\nIs 2. Or -3\n"}),
        ("t.csv", {"rubric": "1. Is short\n- [ ] Is 2. Or -3"}),
    ],
)
def test_a_checklist_reads_the_same_however_it_is_saved(tmp_path, name, fields):
    assert read(tmp_path / name, **fields).items == PLAIN


def test_a_typed_cell_may_have_headings_and_wrapped_lines(tmp_path):
    items = read(
        tmp_path / "t.csv", checklist="Facts:\n- Gives the\n  date\n## Tone\n•Is kind\n2、简短"
    ).items
    assert items == (Item("Gives the date", 1, "Facts"), Item("Is kind", 1, "Tone"), Item("简短", 1, "Tone"))


@pytest.mark.parametrize("column", ["Criterion", "checklist"])
@pytest.mark.parametrize("again", ["1;Why?", "1;", ";"])
def test_a_table_may_give_each_criterion_a_row(tmp_path, column, again):
    path = tmp_path / "t.csv"
    path.write_text(
        f"id;prompt;{column};Weight;group\n1;Why?;Is short;0,5;Tone\n{again};Lies;–3;\n2;How?;Is kind;;\n",
        encoding="utf-8",
    )
    assert [(task.id, task.checklist.items) for task in read_tasks(path)] == [
        ("1", (Item("Is short", 0.5, "Tone"), Item("Lies", -3))),
        ("2", (Item("Is kind"),)),
    ]


def test_groups_and_faults(tmp_path):
    given = {"Tone": ["Is kind"], "Facts": [{"criterion": "Lies", "points": "−2"}]}
    items = read(tmp_path / "t.jsonl", checklist=given).items
    assert items == (Item("Is kind", 1, "Tone"), Item("Lies", -2, "Facts"))
    assert read(tmp_path / "t.csv", checklist="") is None


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"checklist": "['Is short']"}, "not valid JSON"),
        ({"checklist": "Is short; is kind"}, "one criterion or several"),
        ({"checklist": "1. Is short 2. Is kind"}, "one criterion or several"),
        ({"checklist": "Is short\nLies (-3)"}, "may be a weight"),
        ({"checklist": ["[weight: 2] Is short"]}, "may be a weight"),
        ({"checklist": "Is short\nLies", "weights": "1\n-3"}, '"weights" beside it is not read'),
        ({"checklist": [{"criterion": "a", "score": "-3"}]}, '"score" may mean one'),
        ({"metadata": {"rubric": ["a"]}}, '"metadata.rubric" looks like criteria'),
        ({"checklist": 5}, "not criteria"),
        ({"checklist": [["a"]]}, "item 1: this is not a criterion"),
        ({"checklist": ["a", " "]}, "item 2: the criterion is blank"),
        ({"checklist": [{"title": "a"}]}, 'no "criterion" field'),
        ({"checklist": [{"criterion": "a", "weight": "high"}]}, "the weight is high"),
        ({"checklist": [{"criterion": "a", "wieght": -3}]}, '"wieght" may mean one'),
        ({"checklist": [{"criterion": "a", "weight": 2, "negative": True}]}, '"negative" is not read'),
        ({"checklist": [{"criterion": "a", "weight": 0}]}, "no criterion has a weight"),
        ({"checklist": ["a"] * 1001}, "over the limit of 1,000"),
        ({"checklist": ["a"], "rubric": ["b"]}, "both"),
        ({"grading_criteria": ["a"]}, '"grading_criteria" looks like criteria'),
        ({"criteria": ["a"]}, 'rename it to "checklist"'),
    ],
)
def test_criteria_that_cannot_be_read_are_never_ignored(tmp_path, fields, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path / "t.jsonl", **fields)
