import json
from pathlib import Path

import pytest

from drb_async.errors import UsageError
from drb_async.records.reports import Origin
from drb_async.reports.files import Fields, default_paths, find_agents, read_reports, reports_from_memory

ROW = {"id": 7, "prompt": "Why do owls hoot?", "article": "To hold territory [1]."}
A, B = "https://a.example/x_(y)", "https://b.example/"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, *rows):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows).encode())
    return path


def read(*paths, **fields):
    return list(read_reports([Path(path) for path in paths], Fields(**fields)))


def one(row, **fields):
    (report,) = read(write("a.jsonl", row), **fields)
    return report


@pytest.mark.parametrize(
    "names",
    [
        ("id", "prompt", "article"),
        ("ID", "Question", "Response"),
        ("task_id", "query", "report"),
        ("idx", "problem", "response"),
    ],
)
def test_the_field_names_of_peers_are_read(names):
    report = one(dict(zip(names, ROW.values(), strict=True)))
    assert (report.agent, report.id, report.prompt, report.article) == (
        "a",
        "7",
        ROW["prompt"],
        ROW["article"],
    )


def test_a_missing_field_names_the_option_that_mends_it():
    row = {"id": 1, "prompt": "p", "model": "m", "output": "The report."}
    with pytest.raises(
        UsageError, match=r'(?s)line 1: no "article" field \(found: id, .*--article-field output'
    ):
        one(row)
    reports = read("a.jsonl", write("b.jsonl", ROW), article="output")
    assert [report.article for report in reports] == ["The report.", ROW["article"]]


def test_a_field_option_that_fits_no_row_is_an_error():
    with pytest.raises(UsageError, match='--sources-field: no report has a field "refz"'):
        one(ROW | {"refs": [A]}, sources="refz")


def test_an_id_alone_is_not_trusted_where_a_prompt_may_exist():
    assert one({"id": 7, "article": "Text.", "model": "m-1"}).prompt == ""
    with pytest.raises(UsageError, match="--prompt-field ask"):
        one({"id": 7, "ask": "Why do owls hoot?", "article": "Text."})
    with pytest.raises(UsageError, match='line 2: no "prompt"'):
        read(write("a.jsonl", ROW, {"id": 8, "article": "Text."}))


def test_a_row_without_an_id_keeps_one_wherever_it_stands():
    rows = [{"question": question, "response": "Text."} for question in ("Why?", "How?")]
    first, second = read(write("a.jsonl", *rows), write("b.jsonl", rows[1]))[1:]
    assert first.id == second.id != ""


@pytest.mark.parametrize("article", [None, "", " \n", float("nan")])
def test_a_blank_article_is_an_empty_report(article):
    assert one(ROW | {"article": article}).article == ""


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW, ROW | {"id": "7.0"}], "a.jsonl, line 1 and a.jsonl, line 2 have the same id 7"),
        ([ROW | {"article": ["x"]}], '"article" is a list'),
        ([ROW | {"article": "x" * 5_000_001}], "over the limit of 5,000,000"),
        ([ROW | {"article": ">" * 500}], "a.jsonl, line 1: .*deep"),
        ([{"article": "x"}] * 2, "neither an id nor a prompt"),
        ([], "holds no reports"),
    ],
)
def test_bad_reports_are_refused_with_their_place(rows, message):
    with pytest.raises(UsageError, match=message):
        read(write("a.jsonl", *rows))


@pytest.mark.parametrize(
    ("field", "value", "sources"),
    [
        ("citations", [A, None, B], {"1": A, "3": B}),
        ("Sources", [{"url": A, "id": 0}, {"URL": B, "id": 4.0}], {"0": A, "4": B}),
        ("sources", [{"link": A, "id": "c0ffee"}, {"link": B, "id": "decade"}], {"1": A, "2": B}),
        ("references", {"[2]": A, "5": {"url": B}}, {"2": A, "5": B}),
        ("references", [f"[3] Owls. {A}.", f"4. [Bats]({B})"], {"3": A, "4": B}),
        ("url_to_index", {A: 2, B: 1}, {"2": A, "1": B}),
        ("sources", json.dumps([A, B]), {"1": A, "2": B}),
        ("sources", str([A, B]), {"1": A, "2": B}),
        ("sources", f"{A}; {B}", {"1": A, "2": B}),
        ("sources", f"{A},{B}", {"1": A, "2": B}),
        ("sources", f"{A}\n{B}", {"1": A, "2": B}),
        ("sources", f"Owls {A} and bats {B}", {"1": A, "2": B}),
        ("sources", f"[2] {A} Owls [5] {B} Bats", {"2": A, "5": B}),
        ("sources", f"Sources:\n{A}\nA book\n{B}", {"1": A, "3": B}),
        ("sources", [{"url": A, "id": "territory"}], {"territory": A}),
        ("citations", 12, {}),
    ],
)
def test_sources_beside_the_text_become_labelled_urls(field, value, sources):
    assert one(ROW | {field: value}).sources == sources


def test_a_trace_of_tool_calls_gives_only_what_is_cited():
    papers = [{"openAccessInfo": {"disclaimer": "See https://doi.org/10.1/x, which"}}, {"corpusId": "5"}]
    calls = [
        {"call_id": "s", "documents": [{"url": B}, {"url": A}]},
        {
            "call_id": "p",
            "documents": [{"url": ""}] * 2,
            "raw_output": {"data": [{"paper": p} for p in papers]},
        },
        {"call_id": "o", "raw_output": {"output": f"Title: Bats\nURL: {B}\nSnippet: ..."}},
    ]
    report = one(ROW | {"article": '<cite id="s-1,p-0,p-1,o-0">Owls hoot.</cite>', "tool_calls": calls})
    assert report.sources == {
        "s-1": A,
        "p-0": "https://doi.org/10.1/x",
        "p-1": "https://api.semanticscholar.org/CorpusID:5",
        "o-0": B,
    }


def test_a_generated_report_keeps_its_origin():
    assert one(ROW | {"generated": {"model": "m", "depth": 10, "searches": 0}}).origin == Origin("m", 10, 0)
    assert one(ROW | {"generated": "2025-01-01"}).origin is None


def test_folders_give_agents_and_leave_out_what_is_no_report():
    for name in (
        "README.md",
        ".a.jsonl",
        "~$a.csv",
        "m/readme.md",
        "m/img/a.png",
        "out/run.db",
        "out/x.jsonl",
    ):
        write(f"all/{name}", "junk")
    write("all/z.jsonl", ROW)
    write("all/j/7.json", json.dumps(ROW, indent=1))
    write("all/m/10.md")
    write("all/m/2.MD", "\ufeff# Owls\r\n\r\nThey hoot.")
    reports = read("all", "all/z.jsonl")
    assert [(report.agent, report.id) for report in reports] == [
        ("j", "7"),
        ("z", "7"),
        ("m", "2"),
        ("m", "10"),
    ]
    assert [(report.prompt, report.article) for report in reports[2:]] == [
        ("", "# Owls\n\nThey hoot."),
        ("", ""),
    ]


def test_markdown_files_from_one_folder_mean_that_folder():
    files = [write("mine/owls.md", "x"), write("mine/bats.md", "y")]
    assert find_agents(files) == find_agents([Path("mine")])
    assert list(find_agents(files[:1])) == ["owls"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["x/a.jsonl", "y/A.csv"], r"a.jsonl and .*A.csv both name the agent .*letter case"),
        (["a.jsonl", "a/1.md"], "both name the agent"),
        (["a.jsonl", "1.md"], "both Markdown"),
        (["a .jsonl"], "cannot name an agent"),
        (["README.md"], "holds no reports"),
        ([], "no such file or folder"),
    ],
)
def test_an_unclear_folder_is_refused(files, message):
    for name in files:
        write(f"all/{name}", ROW)
    with pytest.raises(UsageError, match=message):
        find_agents([Path("all")])


def test_a_checkouts_reference_is_not_an_agent():
    with pytest.raises(UsageError, match="--example"):
        default_paths()
    write("reports/reference.jsonl", ROW)
    assert list(find_agents(default_paths())) == ["reference"]
    write("data/test_data/raw_data/reference.jsonl", ROW)
    write("data/test_data/raw_data/mine.jsonl", ROW)
    assert list(find_agents(default_paths())) == ["mine"]


@pytest.mark.parametrize("shape", [lambda row: {"a": iter([row])}, lambda row: [row | {"Agent": "a"}]])
def test_reports_in_memory_get_the_care_that_files_get(shape):
    (report,) = reports_from_memory(shape(ROW | {"id": 7.0, "article": "a\r\n\ud800"}), Fields())
    assert (report.agent, report.id, report.article) == ("a", "7", "a\n\ufffd")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"../a": [ROW]}, "cannot name an agent"),
        ({"a": [ROW], "A": [ROW]}, "both name the agent"),
        ({"a": [ROW, ROW]}, r"reports\['a'\]\[0\] and reports\['a'\]\[1\]"),
        ({"a": ROW}, "a list of dicts is needed"),
        ([ROW], 'no "agent" field'),
        ({"a": []}, "holds no reports"),
        ({}, "holds no reports"),
    ],
)
def test_bad_reports_in_memory_are_refused(given, message):
    with pytest.raises(UsageError, match=message):
        list(reports_from_memory(given, Fields()))
