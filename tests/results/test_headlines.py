"""What a run ends with, and the same as a table for a paper."""

import re
import shutil
import subprocess

import pytest

from drb_async.cli.layout import table_lines
from drb_async.errors import Cause
from drb_async.results.display import Table
from drb_async.results.headlines import headlines
from drb_async.results.outputs import write_outputs
from tests.fakes.runs import building, fill

HIGH, LOW = [0.6, 0.62, 0.58, 0.61], [0.3, 0.35, 0.31, 0.3]


def scored(out, scores, baseline=None):
    with building(out, ["race"]) as run:
        run.note("baseline", baseline)
        for agent, own in scores.items():
            for id, score in enumerate(own):
                run.race(agent, id, score)
    return write_outputs(out)


@pytest.mark.parametrize(
    ("others", "said", "marks"),
    [
        ({"birch": LOW}, "ash leads on RACE. The lead is real", 1),
        ({"birch": [0.7, 0.4, 0.7, 0.5], "cedar": LOW}, "its lead over birch may be chance", 2),
        ({"birch": HIGH}, "ash and birch have the same score on RACE.", 2),
        ({}, "ash would score 57.5", 0),
    ],
)
def test_one_table_and_a_sentence_on_who_leads(tmp_path, others, said, marks):
    table, *lines = headlines(scored(tmp_path, {"ash": HIGH, **others}))
    assert table.columns == ("Agent", "RACE")
    assert sum("*" in score for _, score in table.rows) == marks
    assert said in "\n".join(lines)


def test_a_full_field_fits_80_columns_and_explains_each_heading(tmp_path):
    fill(tmp_path, agents=14, tasks=5, claims=4, sources=2)
    [table] = (part for part in headlines(write_outputs(tmp_path)) if isinstance(part, Table))
    assert (len(table.rows), max(map(len, table_lines(table, None))) <= 60) == (14, True)
    for heading in table.columns[1:]:
        assert any(note.startswith(f"{heading}, on 5 tasks: ") for note in table.footnotes)


def test_what_the_figures_leave_out_is_said(tmp_path):
    summary = scored(tmp_path, {"ash": [*HIGH[:3], Cause.PROVIDER], "birch": LOW, "cedar": LOW[:2]})
    notes = " ".join(headlines(summary)[0].footnotes)
    assert "1 of 4 tasks left out as unfinished" in notes
    assert "scores 0: 1 for cedar" in notes


def test_claims_that_were_not_checked_are_said_once(tmp_path):
    with building(tmp_path, ["fact", "audit"]) as run:
        run.citations("ash", 1, ["supported", "supported", "absent", "beyond_local"])
        run.citations("birch", 1, ["supported"])
    notes = headlines(write_outputs(tmp_path))[0].footnotes
    assert notes[-1] == "Claims that could not be checked are left out: up to 25.0% for ash."


def test_a_baseline_adds_its_differences(tmp_path):
    _, differences, *_ = headlines(scored(tmp_path, {"ash": HIGH, "birch": LOW}, baseline="birch"))
    assert differences.rows == (("ash", "+28.75 better"),)


@pytest.mark.parametrize("others", [{}, {"birch": LOW}])
def test_the_leaderboard_points_only_to_tables_that_it_has(tmp_path, others):
    scored(tmp_path, {"ash": [*HIGH[:3], Cause.PROVIDER], **others})
    text = (tmp_path / "leaderboard.md").read_text("utf-8")
    named = re.findall('the table "(.*?)"', text)
    assert named == re.findall("## (.*own judged tasks)", text)
    assert len(named) == len(others)


def test_a_difference_stays_within_what_scores_allow(tmp_path):
    scored(tmp_path, {"ash": [0.1, 0.9], "birch": [0.8, 0.1]}, baseline="birch")
    assert "| +5.00 | -100.00 to +100.00 | tied |" in (tmp_path / "leaderboard.md").read_text("utf-8")


def test_two_tasks_get_no_interval_and_more_get_both_ends(tmp_path):
    scored(tmp_path / "two", {"ash": [0.1, 0.9]})
    scored(tmp_path / "four", {"ash": HIGH})
    assert "| ash | 50.00 | 50.00 |" in (tmp_path / "two/leaderboard.md").read_text("utf-8")
    assert re.search(r"60\.25 \(57\.\d\d–62\.\d\d\)", (tmp_path / "four/leaderboard.md").read_text("utf-8"))


NAMES = [r"\input{run.db}", "[1] a_b & 50% #2 $x^y~", '*é--"<|>`', "a\n\n\x1b[2J"]


def test_names_stay_text_in_latex(tmp_path):
    scored(tmp_path, {"ash": HIGH, **dict.fromkeys(NAMES, LOW)})
    text = (tmp_path / "leaderboard.tex").read_text("utf-8")
    assert r"{ash} & $\mathbf{60.25}$ \\" in text
    assert r"{\textbackslash{}input\{run.db\}} & $31.50$ \\" in text
    assert r"a\_b \& 50\% \#2 \$x" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_table_compiles(tmp_path):
    scored(tmp_path, {"ash": HIGH, **dict.fromkeys(NAMES, LOW[:3])})
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{leaderboard}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    line = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stdout
