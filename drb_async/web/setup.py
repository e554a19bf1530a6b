"""What fetching needs from this machine, checked before a run spends anything."""

import importlib.util
import shutil

from drb_async import keys
from drb_async.errors import UsageError
from drb_async.settings import Settings
from drb_async.web.proxies import Proxies, web_address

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
