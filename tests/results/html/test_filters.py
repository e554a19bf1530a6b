"""The claims of the whole run."""

from drb_async.metrics.citations import panel
from drb_async.records.pages import Link
from tests.fakes.runs import building, cited

CLAIMS = {
    ("ash", 1): [
        cited("supported", "Salt Melts ice.", "https://www.x.example/salt"),
        cited("absent", "Sand melts ice (50%).", "https://docs.x.example/sand"),
    ],
    ("ash", 2): [cited("absent", "借阅量增长了45%。", "https://netflix.example/")],
    ("elm", 1): [
        cited("absent", "Ice melts salt.", "https://x.example/ice"),
        cited(Link.NOT_FOUND, "Ice is warm.", "https://x.example/gone"),
    ],
}


def write(out, claims=CLAIMS):
    with building(out, ["fact", "audit"]) as run:
        for (agent, id), own in claims.items():
            run.report(agent, id, " ".join(claim["text"] for claim in own))
            run.citations(agent, id, own)


def test_filters_combine_and_a_result_opens_its_evidence(tmp_path, view):
    write(tmp_path)
    viewer = view()
    page = viewer.page
    page.get_by_role("link", name="Claims", exact=True).click()
    viewer.wait_for("main", "5 claims")
    page.get_by_role("searchbox", name="Text").fill("ICE melts")
    viewer.wait_for("main", "3 claims")
    page.get_by_role("combobox", name="Verdict").select_option("absent")
    viewer.wait_for("main", "2 claims")
    page.get_by_role("combobox", name="Agent").select_option("ash")
    viewer.wait_for("main", "1 claim")
    page.get_by_role("link", name="Sand melts ice").click()
    viewer.wait_for("aside", "https://docs.x.example/sand")
    page.go_back()
    viewer.wait_for("main", "1 claim")
    assert page.get_by_role("searchbox", name="Text").input_value() == "ICE melts"


def test_hosts_and_words_are_found_as_people_type_them(tmp_path, view):
    write(tmp_path)
    viewer = view()

    def found(**query):
        return [text[:4] for text in viewer.go("claims", **query).texts(".claims a")]

    assert found(host="x.example") == ["Salt", "Sand", "Ice ", "Ice "]
    assert found(host=" https://DOCS.x.example/sand") == ["Sand"]
    assert found(host="=x.example", agent="ash") == ["Salt"]
    assert found(host="flix") == found(text="增长 ４５％") == ["借阅量增"]
    assert found(host="docs.") == found(host="docs.x.ex") == ["Sand"]
    assert found(host="netflix.") == ["借阅量增"]
    assert found(text="(50%") == ["Sand"]
    assert found(text=".*") == []


def test_every_claim_is_on_some_page_however_the_lists_are_split(tmp_path, view, monkeypatch):
    monkeypatch.setattr(panel, "_INDEX_BYTES", 1000)
    texts = {id: [f"Fact {id}-{n}." for n in range(20)] for id in range(1, 6)}
    write(
        tmp_path,
        {("ash", id): [cited("supported", t) for t in own] for id, own in texts.items()} | {("ash", 6): []},
    )
    viewer = view()
    assert len(list(tmp_path.glob("report_files/claims-*"))) > 1
    shown = [text for page in (1, 2) for text in viewer.go("claims", page=page).texts(".claims a")]
    assert shown == [text for own in texts.values() for text in own]
