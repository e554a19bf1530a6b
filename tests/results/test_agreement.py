import csv

import numpy as np
import pytest
from pytest import approx

from drb_async.errors import UsageError
from drb_async.metrics.citations.calibrate import read_labelled
from drb_async.records.pages import Link
from drb_async.results.sample import write_sample
from drb_async.results.verdict_agreement import agreement
from tests.fakes.runs import building, cited, fill


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_balanced_accuracy_weighs_both_classes_alike_in_both_readings():
    found = agreement(
        [("supported", "supported")] * 6
        + [("supported", "partial"), ("supported", None)]
        + [("partial", "supported"), ("unsupported", "absent")]
    )
    assert (found.n, found.balanced_accuracy) == (10, (6 / 8 + 1 / 2) / 2)
    assert found.lenient.balanced_accuracy == approx((8 / 9 + 1) / 2, abs=1e-4)
    assert found.confusion["supported"] == {"absent": 0, "partial": 1, "supported": 6, "unusable": 1}


def test_labels_of_one_class_give_no_figure():
    found = agreement([("supported", "supported")] * 5)
    assert (found.balanced_accuracy, found.interval, found.n) == (None, None, 5)


def test_the_interval_holds_the_truth_19_times_in_20():
    random, held = np.random.default_rng(0), 0
    for hits, alarms in zip(random.binomial(80, 0.9, 1000), random.binomial(20, 0.3, 1000), strict=True):
        yes = [("supported", "supported" if n < hits else "absent") for n in range(80)]
        no = [("absent", "supported" if n < alarms else "absent") for n in range(20)]
        low, high = agreement(yes + no).interval
        held += low <= 0.8 <= high
    assert 930 <= held <= 975


def test_a_sample_is_blind_fits_excel_and_comes_back_labelled(tmp_path):
    filler = "".join(f"第{n}段只讲天气 🌧🌧🌧，与本题无关。\n" for n in range(3000))
    with building(tmp_path) as run:
        run.page("https://example.org/long", f"{filler}蜂箱数量在两年内翻了一番。\n{filler}")
        run.page("https://example.org/short", "=A1 is how this page starts.")
        long = cited("contradicted", "蜂箱数量翻了一番。", "https://example.org/long")
        run.citations(
            "secret", 1, [long, cited("partial", "-3 degrees.", "https://example.org/short"), Link.BLOCKED]
        )
    path = tmp_path / "sample.csv"
    assert write_sample(tmp_path, path, 10, 0) == 2
    text = path.read_text("utf-8")
    assert text.startswith("\ufeff")
    assert not any(word in text for word in ("contradicted", "partial", "secret"))
    short, long = sorted(sheet(path), key=lambda row: len(row["source"]))
    assert (short["claim"], short["source"][:4]) == ("'-3 degrees.", "'=A1")
    assert "两年内翻了一番" in long["source"]
    assert len(long["source"].encode("utf-16-le")) // 2 < 32_767
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(long))
        writer.writeheader()
        writer.writerows([long | {"label": "yes"}, short])
    assert [(row.claim, row.label) for row in read_labelled(path)[0]] == [("蜂箱数量翻了一番。", "supported")]
    with pytest.raises(UsageError, match="may hold labels"):
        write_sample(tmp_path, path, 10, 0)


def test_a_seed_fixes_the_sample_and_a_larger_one_extends_it(tmp_path):
    fill(tmp_path, tasks=2, claims=20, sources=5, page_size=100)
    for name, size, seed in (("small", 5, 1), ("large", 9, 1), ("other", 5, 2)):
        write_sample(tmp_path, tmp_path / f"{name}.csv", size, seed)
    assert sheet(tmp_path / "small.csv") == sheet(tmp_path / "large.csv")[:5] != sheet(tmp_path / "other.csv")
