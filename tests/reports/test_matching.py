import pytest

import drb_async
from drb_async.errors import UsageError
from drb_async.records.identity import task_key
from drb_async.records.reports import Report, Task
from drb_async.reports.matching import Match, Matcher
from tests.fakes.study import Study


def task(id, prompt, suite="benchmark"):
    return Task(task_key(prompt), id, prompt, suite, "en")


def report(id, prompt="", agent="a"):
    return Report(agent, id, prompt, "Text.", place=f"{agent}.jsonl, row {id}")


OWLS = task("7", "Explain how barn owls find their prey in the dark, and what that teaches us about hearing.")
TEA = task("8", "请分析近十年来云南普洱茶的价格变化及其主要原因。")
OTHER = "Compare three ways of storing wind power over a winter."


@pytest.fixture
def matcher():
    return Matcher([OWLS, TEA])


def test_white_space_does_not_matter(matcher):
    assert matcher.match(report("7", OWLS.prompt.replace(" ", "\xa0\n"))) == Match(OWLS)


def test_the_prompt_decides_over_the_id(matcher):
    match = matcher.match(report("8", OWLS.prompt))
    assert match.task == OWLS
    assert "the id is 8, but the prompt is that of benchmark task 7" in match.notice


def test_a_benchmark_id_on_another_prompt_is_an_own_task_for_every_agent(matcher):
    match = matcher.match(report("7", OTHER))
    assert (match.task.suite, match.task.prompt, match.near) == ("own", OTHER, "")
    assert "task of your own" in match.notice
    assert matcher.match(report("x", OTHER, "b")) == Match(match.task)


@pytest.mark.parametrize(
    ("prompt", "shown"),
    [
        (OWLS.prompt.replace("prey", "pray"), "find their pray"),
        (OWLS.prompt.replace("barn", "ba\u200brn"), "ba<U+200B>rn"),
        (OWLS.prompt.upper(), "EXPLAIN"),
        (OWLS.prompt[:70], "what that"),
        (OWLS.prompt + " Cite your sources." * 9, "hearing. Cite your"),
        (TEA.prompt.replace("十", "五"), "近五年"),
    ],
)
def test_a_near_match_never_gets_the_task_and_shows_the_difference(matcher, prompt, shown):
    match = matcher.match(report("x", prompt))
    assert match.task.suite == "own"
    assert match.near.startswith("a.jsonl, row x: the prompt nearly matches benchmark task")
    assert shown in match.near.split("\n")[2]


def test_the_nearest_of_many_prompts_from_one_template_is_found():
    tasks = [task(str(n), f"{OTHER} Use site s{n} and year y{n}.", "own") for n in range(2000)]
    assert "your task 1500," in Matcher(tasks).match(report("x", tasks[1500].prompt + "!")).near


def test_two_spellings_of_an_own_prompt_are_pointed_out(matcher):
    matcher.match(report("w", OTHER))
    assert "count as two tasks" in matcher.match(report("w", OTHER.rstrip("."), "b")).notice


def test_a_report_without_a_prompt_goes_by_its_id():
    mine = task("7", OTHER, "own")
    matcher = Matcher([mine, OWLS, TEA])
    assert matcher.match(report("007")).task == mine
    assert matcher.match(report("99")).task.key == "id:99"
    spelled_out = matcher.match(report("w", "Why is the sea salty?")).task
    assert matcher.match(report("w", agent="b")).task == spelled_out


def test_numbered_reports_on_other_subjects_get_no_race_on_the_benchmarks_tasks(tmp_path, monkeypatch):
    subjects = [letter * 5 for letter in "abcdefghijklmnop"]
    study = Study(tmp_path, None, None)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(study, "prompt", lambda id: f"Describe {subjects[id - 1]}.")
    study.benchmark(len(subjects))
    elsewhere = " ".join(subjects[3:])
    for agent, articles in {"weak": [*subjects[:2], elsewhere], "own": [elsewhere] * 3}.items():
        (tmp_path / agent).mkdir()
        for id, article in enumerate(articles, 1):
            (tmp_path / agent / f"{id}.md").write_text(article)
    assert drb_async.plan("weak", metrics="race").reports == 3
    with pytest.raises(UsageError, match="3 of 3 are not on the subject"):
        drb_async.plan("own", metrics="race")


def test_two_reports_on_one_task_name_both_places(matcher):
    matcher.match(report("7"))
    with pytest.raises(UsageError, match=r"row 7 and a.jsonl, row 9 answer the same task"):
        matcher.match(report("9", OWLS.prompt))
