"""The headers that drb.toml gives a host. Their values go from the environment to that host alone."""

import re
from collections.abc import Mapping

from msgspec.structs import replace
from yarl import URL

from drb_async import keys
from drb_async.errors import UsageError
from drb_async.records.pages import Page
from drb_async.settings import Settings

_SHORTEST_SECRET = 8  # a shorter word of a header, such as "Bearer", is none


class Credentials:
    def __init__(self, settings: Settings) -> None:
        self._variables = {
            origin: headers for host, headers in settings.hosts.items() for origin in _origins(host)
        }

    def check(self) -> None:
        for variables in self._variables.values():
            _values(variables)

    def headers(self, url: URL) -> dict[str, str]:
        return _values(self._variables.get((url.scheme, url.raw_host, url.port), {}))

    def covers(self, url: URL) -> bool:
        """Whether the host has any. Even its addresses are then kept from third parties."""
        return any(host == url.raw_host for _, host, _ in self._variables)

    def redacted(self, page: Page, url: URL) -> Page:
        """A page may repeat the headers that it was sent."""
        for value in self.headers(url).values():
            for secret in re.findall(rf"[^\s;=]{{{_SHORTEST_SECRET},}}(?==*(?:[\s;]|$))", value):
                text, title, final, *hops = (
                    one.replace(secret, "...")
                    for one in (page.text, page.title, page.final_url, *page.redirects)
                )
                page = replace(page, text=text, title=title, final_url=final, redirects=tuple(hops))
        return page


def _origins(host: str) -> list[tuple[str, str | None, int | None]]:
    """A report could cite http:// to have a secret sent in the clear, so that takes the user's word."""
    local = re.match(r"(localhost|127(\.\d+){3}|\[::1\])(:|$)", host)
    spellings = [host] if "://" in host else [f"https://{host}", *[f"http://{host}"] * bool(local)]
    try:
        urls = [URL(spelling) for spelling in spellings]
        if (
            all(u.scheme in ("http", "https") and u.raw_host and u.path == "/" for u in urls)
            and "*" not in host
        ):
            return [(url.scheme, url.raw_host, url.port) for url in urls]
    except ValueError:
        pass
    raise UsageError(f'drb.toml, hosts: "{host}" is not one host.\nWrite it like [hosts."wiki.example.com"].')


def _values(variables: Mapping[str, str]) -> dict[str, str]:
    values = {name: keys.variable(variable) or "" for name, variable in variables.items()}
    for name, value in values.items():
        if not (value and value.isascii() and value.isprintable()):
            raise UsageError(
                f"drb.toml, hosts: {variables[name]} is not set to one line of text.\n"
                f"Set it to the value of the {name} header."
            )
    return values
