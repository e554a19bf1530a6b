import pytest

from drb_async.records.identity import page_url
from drb_async.reports.markdown.extraction import extract
from tests.fakes.web import redirect

SITE = "https://example.org/"
ROUTES = ["#/news/1", "#!/news/1", "#!news", "#?p=1", "#news/1", "#view=news&id=1", "#gid=7", "#%2Fnews%2F1"]
ANCHORS = ["#", "#/", "#!", "#!/", "#section-2", "#page=3", "#:~:text=a/b", "#cite_note-1", "#xtor=RSS-1"]


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_is_a_page_of_its_own(route):
    spellings = [route, f"{route}:~:text=locks", f"{route}#top", f"?utm_source=x{route}"]
    assert {page_url(SITE + spelling) for spelling in spellings} == {SITE + route}
    claims = extract(f"The lock opened in 1932 [1][2].\n\n[1] {SITE}\n[2] {SITE}{route}").claims
    assert [claim.url for claim in claims] == [SITE, SITE + route]


def test_anchors_and_tracking_make_no_new_page():
    assert {page_url(SITE + anchor) for anchor in ANCHORS} == {SITE}
    assert page_url(f"{SITE}#/news?utm_source=x&n=1") == f"{SITE}#/news?n=1"


@pytest.mark.anyio
async def test_a_redirect_to_a_route_is_not_one_to_the_home_page(run, site):
    site.add("/", "The bridge opened in 1932.")
    async with run() as visit:
        page = await visit(site.add("/news/first-bridge", redirect("/#/news/1")))
    assert (page.link, page.final_url) == ("readable", site.at("/#/news/1"))
