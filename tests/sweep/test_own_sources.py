import re
from urllib.parse import quote

import pytest
from aiohttp import web

from drb_async import Evaluator, UsageError
from tests.fakes.documents import as_docx, laid_out_pdf
from tests.fakes.provider_model import schema_reply
from tests.fakes.study import write_jsonl

SECRET = "s3cret-0123456789"


@pytest.fixture
def study(study):
    """Its judge gives the label that the source spells, and keeps the prompts that it was sent."""

    def answer(call):
        study.prompts.append(prompt := str(call.body))
        reply = schema_reply(call)
        for claim in reply["claims"].values():
            claim |= {"label": re.search(r"LABEL(\w+)", prompt)[1], "passages": [1]}
        return reply | {"usable": True}

    study.prompts, study.provider.answer = [], answer
    write(study, "docs/hr/leave.md", "supported")
    write(study, "secret.md", "secret")
    return study


def page(label):
    return f"The handbook of the company states LABEL{label} for all of its staff."


def write(study, name, label):
    (study.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (study.folder / name).write_text(page(label), "utf-8")


def citing(*addresses):
    return "\n\n".join(f"Staff get {n} days of leave ([policy]({to}))." for n, to in enumerate(addresses, 20))


def outcomes(study, *rows, **options):
    rows = [{"article": row} if isinstance(row, str) else row for row in rows]
    study.save("ash", [{"id": n, "prompt": f"Question {n}?"} | row for n, row in enumerate(rows)])
    results = study.evaluate(metrics="fact", **options)
    return [claim["verdict"] or claim["link"] for claim in results.claims()]


def test_a_file_is_found_however_its_path_is_spelled(study):
    for name in ("docs/员工 手册.md", "docs/100%.txt"):
        write(study, name, "supported")
    (study.folder / "docs/people").symlink_to("hr")
    whole = study.folder / "docs/hr/leave.md"
    spellings = [
        *("hr/leave.md", "./hr/../hr/leave.md#days", "docs/hr/leave.md", "/hr/leave.md", "hr%2Fleave.md"),
        *("hr\\leave.md", "people/leave.md", whole, whole.as_uri(), f"file://localhost{whole}"),
        *("file://hr/leave.md", "<员工 手册.md>", quote("员工 手册.md"), "100%25.txt"),
    ]
    assert outcomes(study, citing(*spellings), sources="docs", offline=True) == ["supported"] * len(spellings)


def test_nothing_outside_the_folder_or_hidden_in_it_is_read(study):
    for name in ("docs/.keys/env.txt", "docs-2/plan.md"):
        write(study, name, "secret")
    (study.folder / "docs/link.md").symlink_to(study.folder / "secret.md")
    (study.folder / "docs/up").symlink_to(study.folder)
    whole = study.folder / "secret.md"
    outside = [
        *("../secret.md", "%2e%2e/secret.md", "..%2fsecret.md", "hr/../../secret.md", "link.md"),
        *("up/secret.md", whole, whole.as_uri(), "../docs-2/plan.md", ".keys/env.txt", "a%00.md"),
    ]
    assert outcomes(study, citing(*outside), sources="docs") == ["refused"] * len(outside)
    assert outcomes(study, citing("secret.md", "%252e%252e/secret.md")) == ["not_found"] * 2
    assert study.prompts == []


def test_verdicts_follow_a_file_as_it_comes_changes_and_goes(study):
    article = citing("hr/leave.md", "pay.md")
    assert outcomes(study, article) == ["refused", "refused"]
    assert outcomes(study, article, sources="docs") == ["supported", "not_found"]
    write(study, "docs/hr/leave.md", "contradicted")
    write(study, "docs/pay.md", "supported")
    assert outcomes(study, article) == ["contradicted", "supported"]
    before = study.provider.count
    (study.folder / "docs/hr/leave.md").touch()
    (study.folder / "docs/pay.md").unlink()
    assert outcomes(study, article) == ["contradicted", "not_found"]
    (study.folder / "docs").rename(study.folder / "moved")
    assert (outcomes(study, article), study.provider.count) == (["contradicted", "not_found"], before)


def test_documents_are_read_and_listed_by_their_plain_names(study):
    files = {
        "Leave Policy 2024.docx": as_docx(f"<w:p><w:r><w:t>{page('supported')}</w:t></w:r></w:p>"),
        "hr/员工 手册.pdf": laid_out_pdf([(20, 700, 10, page("supported"))]),
        "pay.html": f"<p>{page('supported')}</p>".encode(),
    }
    for name, content in files.items():
        (study.folder / "docs" / name).write_bytes(content)
    listed = "\n".join(f"[{n}] {name}" for n, name in enumerate(files, 1))
    article = f"Staff get 30 days of leave [1][2][3].\n\n## Sources\n\n{listed}"
    assert outcomes(study, article, sources="docs") == ["supported"] * 3


def test_a_note_about_a_wall_is_no_wall(study):
    (study.folder / "docs/403.md").write_text("Access denied\nYou have been blocked. LABELsupported")
    assert outcomes(study, citing("403.md"), sources="docs") == ["supported"]


def test_a_source_with_text_is_cited_by_id_position_or_url(study):
    url = study.web.add("/pay", page("absent"))
    sources = [
        {"id": "doc-2", "text": page("supported")},
        {"id": "员工手册", "page_content": page("contradicted")},
        {"id": 907, "url": url, "text": page("partial")},
    ]
    marked = ("[doc-2]", "[1]", "[员工手册]", "[2]", "[907]", "[3]", f"([pay]({url}#may))")
    rows = [{"article": f"Pay is reviewed in March {marker}.", "sources": sources} for marker in marked]
    assert outcomes(study, *rows) == ["supported"] * 2 + ["contradicted"] * 2 + ["partial"] * 3
    assert not study.web.hits
    assert "text came with a report" in (study.out / "leaderboard.md").read_text("utf-8")


def test_a_text_belongs_to_its_report_alone(study):
    url = study.web.add("/pay", page("partial"))
    own = [
        {"article": citing(url), "sources": [{"url": url, "text": page(x)}]} for x in ("supported", "absent")
    ]
    assert outcomes(study, *own, citing(url)) == ["supported", "absent", "partial"]
    [(name,), _] = study.sql("SELECT url FROM own_pages")
    assert outcomes(study, own[1], citing(url), citing(f"file:{name}")) == ["absent", "partial", "refused"]
    assert study.sql("SELECT count(*) FROM pages WHERE fetcher = 'report'") == [(1,)]
    assert "LABELabsent" not in study.command("export-pages").stdout


def test_reuse_takes_replies_and_no_files(study):
    rows = citing("hr/leave.md"), {"article": "Pay rose in May [1].", "sources": [{"text": page("partial")}]}
    outcomes(study, *rows, sources="docs")
    before = study.provider.count
    assert outcomes(study, *rows, out="b", reuse="results") == ["refused", "partial"]
    assert outcomes(study, *rows, out="c", reuse="results", sources="docs") == ["supported", "partial"]
    assert study.provider.count == before


def test_a_cluster_reads_files_and_texts(study):
    rows = citing("hr/leave.md"), {"article": "Pay rose in May [1].", "sources": [{"text": page("partial")}]}
    assert outcomes(study, *rows, sources="docs", cluster="local:1") == ["supported", "partial"]


def test_an_evaluator_sees_each_text_and_each_edit_and_keeps_no_text(study):
    with Evaluator(metrics="fact", sources="docs", offline=True) as evaluator:
        for label in ("supported", "contradicted"):
            write(study, "docs/hr/leave.md", label)
            article = f"Pay rose in May [kb-7].\n\n{citing('hr/leave.md')}"
            score = evaluator.score("Pay?", article, sources=[{"id": "kb-7", "text": page(label)}])
            assert [claim["verdict"] for claim in score.claims] == [label] * 2
    assert study.sql("SELECT fetcher FROM pages") == [("file",)]


def test_supplied_pages_match_citations_of_any_scheme(study):
    addresses = ("kb://doc/7", "s3://bucket/a b.pdf", "urn:policy:7", "hr/leave.md", "doi:10.1000/182")
    write_jsonl(study.folder / "pages.jsonl", [{"url": url, "text": page("partial")} for url in addresses])
    found = outcomes(study, citing(*addresses, "kb://doc/8"), pages="pages.jsonl")
    assert found == ["partial"] * len(addresses) + ["refused"]


def test_a_hosts_headers_go_to_that_host_alone(study, monkeypatch):
    async def private(request):
        if request.headers.get("Cookie") != f"session={SECRET}":
            return web.Response(status=403)
        return web.Response(text=f"{page('supported')} Signed in with {SECRET}.")

    def redirect(target):
        async def handler(request):
            raise web.HTTPFound(target)

        return handler

    inside, other = study.web.add("/in", private), study.web.add("/other", page("partial"), host=1)
    cited = citing(
        inside, other, study.web.add("/out", redirect(other)), study.web.add("/back", redirect(inside), 1)
    )
    assert outcomes(study, cited)[0] == "blocked"
    (study.folder / "drb.toml").write_text(f'[hosts."127.0.0.1:{study.web.port}"]\nCookie = "WIKI_COOKIE"')
    with pytest.raises(UsageError, match="WIKI_COOKIE is not set"):
        outcomes(study, cited)
    monkeypatch.setenv("WIKI_COOKIE", f"session={SECRET}")
    assert outcomes(study, cited) == ["supported", "partial", "partial", "blocked"]

    study.web.requests.clear()
    outcomes(study, cited, out="again")
    assert sorted(path for _, _, path, sent in study.web.requests if SECRET in str(sent)) == ["/in", "/out"]
    monkeypatch.setenv("JINA_BASE_URL", study.web.reader_url)
    assert outcomes(study, citing(inside), out="jina", fetcher="jina") == ["supported"]
    assert study.web.reader_requests == []
    stored = b"".join(path.read_bytes() for path in study.folder.rglob("*") if path.is_file())
    assert SECRET not in f"{stored} {study.prompts} {study.command('export-pages').stdout}"


@pytest.mark.parametrize("table", [f'[hosts."a.example"]\nCookie = "a={SECRET}"', '[hosts."*.example"]'])
def test_a_bad_host_entry_is_refused_without_its_value(study, table):
    (study.folder / "drb.toml").write_text(table)
    with pytest.raises(UsageError, match="hosts") as refusal:
        outcomes(study, citing("hr/leave.md"))
    assert SECRET not in str(refusal.value)
