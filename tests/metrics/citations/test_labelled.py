import pytest

from drb_async.errors import UsageError
from drb_async.metrics.citations.calibrate import read_labelled


def test_labels_are_read_as_people_type_them_and_blanks_are_counted(tmp_path):
    typed = [
        "Yes",
        "TRUE",
        "1",
        " Supported ",
        "no",
        "0",
        "Not supported",
        "partial",
        "Refuted",
        "absent",
        "",
        " ",
    ]
    path = tmp_path / "labels.csv"
    path.write_text("Claim;Source;Label\n" + "".join(f"A;B;{label}\n" for label in typed), "utf-8-sig")
    rows, blanks = read_labelled(path)
    expected = ["supported"] * 4 + ["unsupported"] * 3 + ["partial", "contradicted", "absent"]
    assert ([row.label for row in rows], blanks) == (expected, 2)


def test_json_false_and_zero_are_labels_not_blanks(tmp_path):
    path = tmp_path / "labels.jsonl"
    path.write_text(
        "".join(f'{{"claim": "A", "source": "B", "label": {v}}}\n' for v in ("false", 0, 1.0, "null"))
    )
    assert [row.label for row in read_labelled(path)[0]] == ["unsupported", "unsupported", "supported"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("claim,source,label\nA,B,maybe\n", "line 2: 'maybe' is not a label"),
        ("claim,source,label\nA,B,-1\n", "line 2: '-1' is not a label"),
        ("claim,source,label\nA,,yes\n", 'line 2: "source" is empty'),
        ("claim,page,label\nA,B,yes\n", 'no "source" field'),
        ("claim,source,label\nA,B,\n", "none of its 1 rows has a label"),
        ("", "it has no rows"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, text, message):
    path = tmp_path / "labels.csv"
    path.write_text(text)
    with pytest.raises(UsageError, match=message):
        read_labelled(path)
