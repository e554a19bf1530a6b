import json

import pytest

from drb_async.errors import UsageError
from drb_async.records.reports import DIMENSIONS
from drb_async.reports.tasks import language_of, race_criteria_row, read_tasks

CRITERION = {"criterion": "Depth", "explanation": "Goes deep.", "weight": 0.9}
ROW = {
    "id": 1,
    "prompt": "Why do owls hoot?",
    "dimension_weight": dict(zip(reversed(DIMENSIONS), (0.1, 0.2, 0.3, 0.39), strict=True)),
    "criterions": {dimension: [CRITERION] for dimension in reversed(DIMENSIONS)},
}


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        path = tmp_path / "tasks.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        return read_tasks(path)

    return read


def test_criteria_keep_their_weights_and_take_the_order_of_the_dimensions(read):
    race_criteria = read(ROW)[0].race_criteria
    assert race_criteria.weights == ROW["dimension_weight"]
    assert [(c.dimension, c.weight) for c in race_criteria.criteria] == [(name, 0.9) for name in DIMENSIONS]


def test_exported_criteria_come_back_as_the_same_task(read):
    (task,) = read(ROW | {"topic": "Birds", "language": "de"})
    assert read(race_criteria_row(task, task.race_criteria)) == [task]


def test_a_task_needs_only_a_prompt(read):
    tasks = read({"Question": "猫头鹰为什么叫？"}, {"prompt": "Why?", "language": "zh-CN"})
    assert [(task.suite, task.language, task.race_criteria) for task in tasks] == [("own", "zh", None)] * 2
    assert tasks[0].id != tasks[1].id


def with_criteria(*criteria):
    return [ROW | {"criterions": ROW["criterions"] | {"insight": criteria}}]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        *(
            (with_criteria(CRITERION | {"weight": w}), "insight, item 1: the weight")
            for w in (-1, "inf", None, True)
        ),
        (with_criteria(CRITERION | {"weight": 0}), "give no mean"),
        (with_criteria(), "insight: no criteria"),
        ([ROW | {"dimension_weight": dict.fromkeys(DIMENSIONS, 25)}], "sum to 100"),
        ([ROW | {"dimension_weight": {"insight": 1}}], "exactly these"),
        ([ROW | {"criterions": None}], "no dimensions"),
        ([ROW, ROW | {"id": 2}], "line 1 and .*line 2 have the same prompt"),
        ([ROW, ROW | {"prompt": "How?"}], "the same id 1"),
        ([{"id": 1, "prompt": " "}], "prompt is blank"),
        ([], "holds no tasks"),
    ],
)
def test_bad_tasks_are_refused(read, rows, message):
    with pytest.raises(UsageError, match=message):
        read(*rows)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("比较 Kubernetes 和 Nomad 的 autoscaling 方案", "zh"),
        ("What does the saying 塞翁失马 mean in modern usage?", "en"),
        ("", "en"),
    ],
)
def test_a_few_foreign_words_do_not_change_the_language(text, language):
    assert language_of(text) == language
