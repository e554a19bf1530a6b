from random import Random

import pytest
from pytest import approx

from drb_async.errors import UsageError
from drb_async.results.compare import compare
from drb_async.results.statistics import rank_correlation
from tests.fakes.runs import building, cited


def version(out, name, lead, seed, tasks=20, empty=0, claims=("supported", "absent")):
    noise = Random(seed)
    with building(out, ["race", "fact"]) as run:
        for id in range(tasks):
            run.report(name, id, "" if id < empty else f"Draft {seed}.")
            if id >= empty:
                run.race(name, id, 0.3 + id / 50 + lead + noise.gauss(0, 0.005))
                run.citations(name, id, claims)
    return out


@pytest.fixture
def before(tmp_path):
    return version(tmp_path / "before", "v1", 0, seed=1)


@pytest.mark.parametrize(
    ("lead", "worse", "conclusion"),
    [(-0.02, True, "worse"), (0, False, "cannot be told"), (0.02, False, "better")],
)
def test_it_says_whether_a_renamed_agent_got_worse(tmp_path, before, lead, worse, conclusion):
    found = compare(before, version(tmp_path / "after", "v2", lead, seed=2))
    shift = found.shifts[0].change
    assert shift.low < lead < shift.high < shift.low + 0.01
    assert (found.worse, found.verdicts) == (worse, None)
    assert conclusion in found.tables[-1].footnotes[-1]


@pytest.mark.parametrize("fault", [{"empty": 10}, {"claims": ()}])
def test_an_agent_that_stops_answering_or_citing_is_worse(tmp_path, before, fault):
    assert compare(before, version(tmp_path / "after", "v1", 0, seed=2, **fault)).worse


def test_it_says_why_a_shift_is_tied_when_its_interval_leaves_out_zero(tmp_path, before):
    found = (compare(before, version(tmp_path / f"{n}", "v1", n / 2000, seed=2)) for n in range(20))
    close = next(one for one in found if one.shifts[0].change.low > 0)
    assert not close.shifts[0].change.significant
    assert any("by chance" in note for table in close.tables for note in table.footnotes)


def test_one_pair_gets_every_figure_and_its_tasks_won_and_lost(tmp_path):
    with building(tmp_path, ["race"]) as run:
        for id, score in enumerate((0.6, 0.5, 0.3, 0.7)):
            run.race("old", id, 0.5)
            run.race("new", id, score, insight=0.25)
    table = compare(tmp_path, tmp_path, ("old", "new")).tables[-1]
    assert {row[0]: row[3] for row in table.rows[:3]} == {
        "Overall": "+2.50",
        "Comprehensiveness": "+2.50",
        "Insight": "-25.00",
    }
    assert table.footnotes[:2] == ("B won 2 tasks: 3 (+20.00), 0 (+10.00).", "B lost 1 task: 2 (-20.00).")


def test_a_trial_on_a_few_tasks_is_compared_on_those(tmp_path, before):
    found = compare(before, version(tmp_path / "after", "v1", 0, seed=1, tasks=5))
    assert (found.worse, found.shifts[0].tasks, found.shifts[0].change.value) == (False, 5, 0)
    assert found.notes == ("Only A has reports for 15 tasks, which are left out.",)


def test_a_checkpoint_in_the_same_run_is_compared_on_the_tasks_that_both_answered(tmp_path):
    with building(tmp_path, ["race"]) as run:
        for id in range(8):
            run.race("whole", id, 0.5)
        for id in range(3):
            run.race("early", id, 0.498)
        run.report("early", 3)
    found = compare(tmp_path, tmp_path, ("whole", "early"))
    assert (found.shifts[0].tasks, found.shifts[0].change.value) == (3, approx(-0.002))
    assert "Only A has reports for 4 tasks" in " ".join(found.notes)
    assert "1 task that both answered, but A or B did not judge" in " ".join(found.notes)


def test_an_agent_that_empties_its_bad_reports_is_not_better(tmp_path):
    for name in "ab":
        with building(tmp_path / name, ["fact", "audit"]) as run:
            for id in range(20):
                if name == "b" and id % 2:
                    run.report("x", id, "")
                else:
                    run.citations("x", id, ["supported", "absent" if id % 2 else "supported"])
    assert compare(tmp_path / "a", tmp_path / "b").conclusion == "B is worse than A."


def test_verdicts_are_paired_across_protocols_though_a_model_reworded_the_claims(tmp_path):
    url = "https://example.org/bees"
    texts = [
        "Hives doubled in the valley.",
        "Honey prices fell by a third.",
        "Mites came late.",
        "Rain was scarce.",
    ]
    with building(tmp_path / "a") as run:
        labels = ["supported", "partial", "absent", "contradicted"]
        claims = [cited(label, text, url) for label, text in zip(labels, texts, strict=True)]
        run.citations("x", 1, [*claims, cited("absent", inherited=True)])
    with building(tmp_path / "b", ["fact"], "official") as run:
        reworded = [
            "In 2020, hives doubled in the valley",
            "honey prices fell by a third",
            *texts[2:],
            "Other.",
        ]
        labels = ["supported", "supported", "supported", "unsupported", "supported"]
        run.citations(
            "x", 1, [cited(label, text, url) for label, text in zip(labels, reworded, strict=True)][::-1]
        )
    found = compare(tmp_path / "a", tmp_path / "b")
    verdicts = found.verdicts
    # Chance agreement is 2/4 * 3/4 + 2/4 * 1/4 = 1/2, so kappa is (3/4 - 1/2) / (1 - 1/2).
    assert (verdicts.agreement.value, verdicts.kappa, verdicts.only_in_a, verdicts.only_in_b) == (
        0.75,
        0.5,
        0,
        1,
    )
    assert verdicts.confusion["absent"] == {"supported": 1, "unsupported": 0}
    assert "B: openai:gpt-5.4-mini at low effort (the official protocol)" in found.notes[0]


def test_rank_correlation_is_spearmans():
    assert rank_correlation([(1, 10), (2, 30), (3, 20), (4, 99), (5, None)]) == approx(1 - 6 * 2 / (4 * 15))
    assert rank_correlation([(1, 1), (2, 1), (3, 2)]) == approx(3**0.5 / 2)
    assert rank_correlation([(1, 5), (2, 5)]) is None


def test_runs_with_nothing_in_common_are_refused(tmp_path, before):
    with building(other := tmp_path / "other") as run:
        run.race("p", "new", 0.5)
        run.race("q", "new", 0.5)
    with pytest.raises(UsageError, match="no agent in common"):
        compare(before, other)
    with pytest.raises(UsageError, match="not finished the same metric"):
        compare(before, other, ("v1", "q"))
