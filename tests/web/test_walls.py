import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.records.pages import Link, Page
from drb_async.web.walls import screen

MENU = "\n".join(
    f"* [{word}](https://news.test/{word})" for word in ["World", "Sport", "Culture", "Money"] * 10
)
STORY = "The council voted on Tuesday to rebuild the harbour wall, at a cost of 4.2 million pounds.\n"
WALLS = {
    Link.BLOCKED: [
        "Just a moment...\n\nshop.test\nVerifying you are human. This may take a few seconds.\nRay ID: 8a1",
        "Access Denied\n\nYou don't have permission to access this resource.\nReference #18.2d351ab8",
        "Attention Required! | Gateway\nSorry, you have been blocked\nThe last action set off a filter."
        " Several things can set it off, such as a certain word, a SQL command or malformed data.",
        "news.test\nPlease enable JS and disable any ad blocker",
        "About this page\nOur systems have detected unusual traffic from your computer network.",
        "Oh no\nWe need to make sure you're not a robot before you go on.",
        "Hold on\nHelp us keep the site safe: tick the box to show that you are a real person.",
        "Security check\nBots are not welcome here. Solve the puzzle to go on.",
        "shop.test\nOur firewall has stopped this request. If you think this is a mistake, contact support.",
        "Your activity looks automated, so access has been paused. Please try again later.",
        "Please complete the CAPTCHA below to continue to the site.",
        "Error 1005\nThe owner of this website has banned your network from accessing it.",
        "Title: shop.test\n\nWarning: Target URL returned error 403: Forbidden\n\nMarkdown Content:\nShop",
        "429 Too Many Requests\nnginx",
        "Einen Moment bitte…\nshop.test\nBestätigen Sie, dass Sie ein Mensch sind.",
        "Un instant…\nNous vérifions que vous êtes humain. Cela peut prendre quelques secondes.",
        "Acceso denegado\nPor favor, confirme que eres humano.",
        "Подтвердите, что вы не робот.",
        "しばらくお待ちください...\nあなたが人間であることを確認します。",
        "Bevor Sie fortfahren\nWir verwenden Cookies und Daten, um Dienste anzubieten.\nAlle ablehnen",
        "로그인\n아이디\n비밀번호",
        "百度安全验证\n网络不给力，请稍后重试\n返回首页",
        "提示\n系统检测到您的访问过于频繁，请拖动滑块完成验证。",
        "为了保障网站安全，请先完成下方的验证，验证通过后将自动跳转。",
        "訪問驗證\n請完成驗證後繼續訪問。",
        "Sign in - Members\nEmail\nPassword\nForgot your password?",
        "Photos\nYou must log in to continue.\nEmail\nPassword",
        "登录 - 研究网\n手机号\n密码\n登录后即可查看",
        "Before you continue\nWe use cookies and data to deliver our services.\nReject all\nAccept all",
        "This site requires cookies. Please turn them on in your browser and reload.",
    ],
    Link.NOT_FOUND: [
        f"Page not found | Daily News\n\n\n\n{MENU}\nSorry, we can't find the page you wanted.",
        f"Daily News\n{MENU}\n# Oops! That page can’t be found.\nMaybe try a search?",
        f"Page not found - Daily News\nLatest stories\n{STORY * 500}",
        "404\nThere is nothing here.",
        "Error\nThe article you are looking for has been moved or deleted.",
        "Hmm, this page seems to be missing. Try the search box, or go back to the home page.",
        "出错了_新闻网\n很抱歉，您访问的页面不存在或已被删除。\n5秒后返回首页",
        "该内容已被发布者删除",
        "Seite nicht gefunden | Hafenblatt\nDie gesuchte Seite gibt es leider nicht.",
        "Página não encontrada\nA página que você procura não existe.",
        "お探しのページは見つかりませんでした。",
        "harbour.test\nThis domain is for sale!",
    ],
    Link.PAYWALL: [
        f"Harbour wall to be rebuilt\n{STORY}Subscribe to continue reading.",
        "港口扩建获批\n市议会周二批准了港口扩建计划。\n订阅后继续阅读",
        "Le port sera agrandi\nLe conseil a voté mardi.\nCet article est réservé aux abonnés.",
        "港の拡張が決定\nこの記事は有料会員限定です。",
    ],
    Link.NO_TEXT: [
        "",
        "\n\n \n",
        "* * *",
        "App\n\nYou need to enable JavaScript to run this app.",
        "加载中...",
    ],
    Link.UNREACHABLE: ["scrape failed: timed out", "502 Bad Gateway\n\n\n\n502 Bad Gateway\nnginx/1.24.0"],
}
PAGES = [
    "42",
    "The bridge opened in 1932.",
    "大桥于1932年通车。",
    "Anmelden\nDie Brücke wurde 1932 eröffnet.",
    "Un instant de calme au port\nLe pont a été ouvert en 1932.",
    "橋は1932年に開通した。",
    "Opening hours\nMonday 9–17\nTuesday 9–13",
    "Sign in\nThe bridge opened in 1932.",
    "The bridge opened in 1932.\nPlease enable JavaScript to view the comments.\nWe use cookies.",
    f"Log in\nSubscribe\n{STORY}Sign in to continue the discussion.",
    'How captchas work\nA captcha asks a visitor to "verify you are human". The first dates from 1997.',
    "CAPTCHA - Encyclopedia\nA CAPTCHA tells people from programs. The term was coined in 2003.",
    "验证码的历史\n验证码于2003年被提出。网站常用“请完成安全验证”这样的提示来拦截程序。",
    "403 Forbidden - HTTP\nThe 403 status means that a server understood a request and refused it."
    " Unlike with 401, logging in makes no difference.",
    "404 Not Found - HTTP\n" + "A server sends 404 when it has nothing at the path asked for.\n" * 30,
    "Access denied: how rural clinics closed\nTwelve clinics closed in 2023.",
    "Status codes\n| 404 | Not Found |\n| 403 | Forbidden |",
    "You can renew your passport online. Your new passport will arrive in 3 weeks.",
    "Please use two factors. Your account is blocked after 5 wrong passwords, for 30 minutes.",
    "Firewalls\nA firewall blocks requests that match its rules. Bots made up 49% of traffic in 2023.",
    f"{STORY * 20}Subscribe to continue reading.",
    f"Just a moment\n{STORY * 20}Checking your browser is the first step, says the guide.",
]


def link_of(text):
    return screen(Page("https://news.test/a", Link.READABLE, "pages", text)).link


@pytest.mark.parametrize(("link", "text"), [(link, text) for link, texts in WALLS.items() for text in texts])
def test_a_wall_is_not_a_page(link, text):
    assert link_of(text) is link


@pytest.mark.parametrize("text", PAGES)
def test_a_short_page_or_one_about_walls_is_a_page(text):
    assert link_of(text) is Link.READABLE


@given(st.text() | st.sampled_from(WALLS[Link.BLOCKED]))
def test_no_words_added_to_an_article_make_it_a_wall(words):
    assert link_of(f"News\n{words}\n{STORY * 20}") is Link.READABLE
