"""What fetching needs from this machine: a proxy, a reader, a browser. It is checked before any spending."""

import importlib.util
import shutil
import urllib.request

from yarl import URL

from drb_async import keys
from drb_async.errors import UsageError
from drb_async.settings import Settings
from drb_async.web.credentials import Credentials

JINA = "https://r.jina.ai"
_BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)


def check_settings(settings: Settings) -> None:
    if settings.offline:
        return
    Proxies()
    Credentials(settings).check()
    if settings.fetcher == "browser" or (settings.fetcher == "auto" and settings.chromium):
        chromium(settings)
    if uses_jina(settings):
        keys.key("JINA_API_KEY")
        jina_address()


def reads_with_jina(settings: Settings) -> bool:
    """As the first choice, which it is in the official harness."""
    return settings.fetcher == "jina" or (settings.fetcher == "auto" and settings.protocol == "official")


def uses_jina(settings: Settings) -> bool:
    return reads_with_jina(settings) or (settings.fetcher == "auto" and bool(keys.variable("JINA_API_KEY")))


def jina_address() -> str:
    address = (keys.variable("JINA_BASE_URL") or JINA).rstrip("/")
    if web_address(address) is None:
        raise UsageError(f"JINA_BASE_URL is not a web address.\nWrite it like {JINA}, or unset it.")
    return address


def chromium(settings: Settings) -> str:
    """The browser's executable."""
    if importlib.util.find_spec("playwright") is None:
        raise UsageError(
            "The browser fetcher needs Playwright, which is not installed.\n"
            'Run pip install ".[browser]" in a clone of drb_async, or pass --fetcher direct.'
        )
    names = (str(settings.chromium.expanduser().absolute()),) if settings.chromium else _BROWSERS
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    if settings.chromium:
        raise UsageError(
            f"--chromium {settings.chromium}: there is no program at this path.\n"
            "Give the browser's executable, or leave --chromium out to look on PATH."
        )
    raise UsageError(
        "The browser fetcher needs Chromium or Chrome, and neither is on PATH.\n"
        "Install one (on Debian: apt install chromium), or give its executable with --chromium."
    )


class Proxies:
    """The user's. aiohttp's own support for them would also send .netrc passwords to cited sites."""

    def __init__(self) -> None:
        given = urllib.request.getproxies()
        self._by_scheme = {
            scheme: _proxy(name, given[name])
            for scheme in ("http", "https")
            if (name := scheme if scheme in given else "all") in given
        }

    def for_url(self, url: URL) -> URL | None:
        proxy = self._by_scheme.get(url.scheme)
        if proxy is None or urllib.request.proxy_bypass(f"{url.raw_host}:{url.port}"):
            return None
        return proxy


def web_address(text: str) -> URL | None:
    try:
        url = URL(text)
        return url if url.scheme in ("http", "https") and url.raw_host and url.port else None
    except ValueError:
        return None


def _proxy(name: str, value: str) -> URL:
    value = value.strip()
    if proxy := web_address(value if "://" in value else f"http://{value}"):
        return proxy
    raise UsageError(
        f"{name.upper()}_PROXY is not an HTTP proxy, the only kind through which pages can be fetched.\n"
        "Set HTTP_PROXY and HTTPS_PROXY to the likes of http://127.0.0.1:7890, or unset it."
    )
