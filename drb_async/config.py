"""Settings from what the user gave, over drb.toml, over the defaults."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import datetime, time, timedelta
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import msgspec

from drb_async.errors import UsageError
from drb_async.settings import ProviderEntry, Settings

MAX_IDS = 100_000
_TYPES = get_type_hints(Settings)
# The least and the greatest value of each number.
_RANGES = {
    "budget": (0, 10**9),
    "combined": (0, 1),
    "concurrency": (1, 100_000),
    "host_rps": (0.001, 10**9),
    "limit": (1, 10**9),
    "page_timeout": (0.001, 10**6),
    "replicates": (1, 1000),
    "rpm": (0.001, 10**12),
    "timeout": (0.001, 10**6),
    "tpm": (1, 10**12),
}
# What the harness and other tools call our options.
_ELSEWHERE = {
    **dict.fromkeys(("only_zh", "only_en", "lang"), "language"),
    **dict.fromkeys(("max_workers", "workers", "n_total_process"), "concurrency"),
    **dict.fromkeys(("output", "output_dir"), "out"),
    **dict.fromkeys(("raw_data_dir", "input"), "reports"),
    **dict.fromkeys(("max_cost", "cap"), "budget"),
    "model": "judge",
    "query_file": "tasks",
}
_SECRET_NAME = re.compile(r"(^|_)(api_?)?(key|token|secret|password)$|base_url$")
_SECRET_VALUE = re.compile(r"\b(sk-|AIza|jina_)[\w-]*[A-Za-z0-9]{16}")
_OUR_FIELDS = {"model", "messages", "max_tokens", "max_completion_tokens", "response_format", "n", "stream"}
_ENTRY = (
    'It takes base_url = "http://HOST:PORT/v1", key_env = "LAB_KEY", price = "0.5/2" and extra_body = {...}.'
)
_ABOUT_OWN_REPORTS = (
    *("reports", "tasks", "reference", "pages"),
    *("agents", "ids", "topics", "baseline", "until_decided"),
)
_FLAGS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


def load_settings(given: Mapping[str, object], file: Path | None = Path("drb.toml")) -> Settings:
    """None in `given` means not given. Paths in `file` start from its folder."""
    stored = _read_file(file) if file is not None and file.exists() else {}
    typed = _options(((key, value) for key, value in given.items() if value is not None), None)
    # The command line cannot tell no reports from an empty list of them.
    if not typed.get("reports"):
        typed.pop("reports", None)
    if typed.get("example"):
        for name in _ABOUT_OWN_REPORTS:
            stored.pop(name, None)
    if "reports" in typed:
        stored.pop("example", None)
    settings = Settings(**stored | typed)
    _check_together(settings)
    return settings


def deadline_seconds(text: str, now: datetime | None = None) -> float:
    """Seconds from now: "8h", "90m", "1h30m", or the next "07:30" on the local clock."""
    spelled = "".join(text.lower().split())
    if clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", spelled):
        now = now or datetime.now()
        then = datetime.combine(now.date(), time(int(clock[1]), int(clock[2]), int(clock[3] or 0)))
        # Timestamps, because a night on which the clocks change is not 24 hours long.
        return (then if then > now else then + timedelta(days=1)).timestamp() - now.timestamp()
    part = r"(\d{1,9}(?:\.\d+)?)(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
    unit = {"d": 86400, "h": 3600, "m": 60, "s": 1}
    seconds = sum(float(count) * unit[name[0]] for count, name in re.findall(part, spelled))
    if not seconds or not re.fullmatch(f"(?:{part})+", spelled):
        raise UsageError(f"--deadline: {text!r} is not a time. Give one such as 8h, 90m, 1h30m or 07:30.")
    return seconds


def dollar_amount(text: str, place: str) -> float:
    return float(_convert("budget", text, float, place, Path()))


def expand_ids(ids: Iterable[str]) -> tuple[str, ...]:
    """Spells out ranges such as 51-60."""
    expanded: list[str] = []
    for id in ids:
        if not (ends := re.fullmatch(r"(0|[1-9]\d{0,17}) *[-–] *([1-9]\d{0,17})", id)):
            expanded.append(re.sub(r"^(\d+)\.0$", r"\1", id))
            continue
        first, last = int(ends[1]), int(ends[2])
        if not 0 <= last - first < MAX_IDS - len(expanded):
            raise UsageError(
                f"--ids: a range such as {id} must run upward, over at most {MAX_IDS:,} ids in all."
            )
        expanded += map(str, range(first, last + 1))
    return tuple(dict.fromkeys(expanded))


def _read_file(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{file}: the file is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"{file}: cannot be read ({error.strerror}). Check its permissions.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{file}: not valid TOML: {error}.\n"
            'Write lines such as budget = 100 and out = "results", '
            "and a Windows path in single quotes: 'C:\\reports'."
        ) from None
    # People put the options under a heading named for the command or the program.
    headings = [
        key
        for key, value in table.items()
        if isinstance(value, dict) and _name(key) in ("run", "drb", "drb_async")
    ]
    under = [item for key in headings for item in table.pop(key).items()]
    return _options([*table.items(), *under], file)


def _name(key: str) -> str:
    return re.sub(r"[-\s]", "_", key.strip().lstrip("-")).lower()


def _options(items: Iterable[tuple[str, object]], file: Path | None) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for key, value in items:
        name = _name(key)
        name = next((known for known in _TYPES if known.replace("_", "") == name.replace("_", "")), name)
        place = f"{file}, {key}" if file else f"--{name.replace('_', '-')}"
        if _SECRET_NAME.search(name) or _SECRET_VALUE.search(f"{key} {value}"):
            raise UsageError(
                f"{_SECRET_VALUE.split(place)[0]}: keys and endpoints are not options, lest they be shared.\n"
                "Remove it, and set it in the environment, as in OPENAI_API_KEY or OPENAI_BASE_URL. "
                "A server of your own can have a [providers.NAME] with its base_url and key_env."
            )
        if name not in _TYPES:
            raise UsageError(f"{place}: no such option. {_suggestion(name, value)}")
        if name in options:
            raise UsageError(f"{place}: the option is given twice, in two spellings. Remove one.")
        options[name] = _convert(name, value, _TYPES[name], place, file.parent if file else Path())
    if "ids" in options:
        options["ids"] = expand_ids(options["ids"])
    return options


def _suggestion(name: str, value: object) -> str:
    close = [_ELSEWHERE[name]] if name in _ELSEWHERE else difflib.get_close_matches(name, _TYPES, 1)
    if isinstance(value, dict):
        return "Options stand at the top of the file, under no [heading]."
    if close:
        return f'Did you mean "{close[0].replace("_", "-")}"?'
    return "`python -m drb_async run --help` lists them."


def _convert(name: str, value: object, kind: Any, place: str, folder: Path) -> Any:
    """Takes off what people's spelling adds. msgspec then converts the value and checks it."""
    if name == "providers":
        return _providers(value, place.lstrip("-"))
    if name == "hosts":
        return _hosts(value, place.lstrip("-"))
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]  # the other is None
    if get_origin(kind) is tuple:
        values = tuple(
            _convert(name, one, get_args(kind)[0], place, folder) for one in _items(name, value, place)
        )
        return tuple(dict.fromkeys(values)) if ... in get_args(kind) else values
    if not isinstance(value, str | os.PathLike) and isinstance(value, Iterable):
        raise UsageError(f"{place}: takes one value, not several.")
    if not (text := str(value).strip()):
        raise UsageError(f"{place}: the value is blank. Give one, or leave the option out.")
    if kind in (str, Path):
        if isinstance(value, bool) or (kind is Path and re.search(r"[\x00-\x1f]", text)):
            hint = " In drb.toml a path with backslashes goes in single quotes." * isinstance(value, str)
            raise UsageError(f"{place}: {value!r} is not {'a path' if kind is Path else 'a name'}.{hint}")
        if kind is Path or name == "reference":
            text = os.path.expanduser(text)  # noqa: PTH111  Path.expanduser raises on an unknown ~user.
        folded = name == "language" or (name == "metrics" and ":" not in text)
        return folder / text if kind is Path else text.lower() if folded else text
    tidy: object = text.lower().replace("_", "-")
    wanted = f"one of {', '.join(get_args(kind) or ('true', 'false'))}"
    if kind in (int, float):
        least, most = _RANGES.get(name, (0, 10**12))
        wanted = f"a {'whole' if kind is int else 'plain'} number from {least:g} to {most:,}"
        kind, tidy = Annotated[kind, msgspec.Meta(ge=least, le=most)], _number(name, text)
    try:
        return msgspec.convert(_FLAGS.get(text.lower(), tidy) if kind is bool else tidy, kind, strict=False)
    except msgspec.ValidationError:
        raise UsageError(f"{place}: {text!r} is not {wanted}.") from None


def _hosts(value: object, place: str) -> dict[str, dict[str, str]]:
    """No message shows a value, which may be the secret itself."""
    header = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9_-]+\Z")]
    variable = Annotated[str, msgspec.Meta(pattern=r"\A[A-Z_][A-Z0-9_]*\Z")]
    try:
        return msgspec.convert(value, dict[str, dict[header, variable]])
    except msgspec.ValidationError:
        raise UsageError(
            f"{place}: each header takes the name of the environment variable that holds it, in capitals.\n"
            'Write [hosts."wiki.example.com"], with the quotes, and under it Cookie = "WIKI_COOKIE".'
        ) from None


def _providers(value: object, place: str) -> dict[str, ProviderEntry]:
    value = msgspec.to_builtins(value, enc_hook=dict)  # TOML has dates, which JSON lacks
    if not (isinstance(value, Mapping) and all(isinstance(one, Mapping) for one in value.values())):
        raise UsageError(f"{place}: each provider has a heading of its own, such as [providers.lab].")
    entries = {}
    for name, given in value.items():
        try:
            entry = msgspec.convert({_name(key): field for key, field in given.items()}, ProviderEntry)
            entries[name.lower()] = _checked_provider(name.lower(), entry)
        except ValueError as error:
            raise UsageError(f"{place}.{name}: {error}.\n{_ENTRY}") from None
    return entries


def _checked_provider(name: str, entry: ProviderEntry) -> ProviderEntry:
    """No message shows a value, which may be a key that was put there by mistake."""
    if name in ("local", "unknown") or not re.fullmatch(r"[\w-]+", name):
        raise ValueError("a provider cannot have this name")
    if not re.fullmatch(r"([A-Za-z_]\w*)?", entry.key_env, re.ASCII):
        raise ValueError("key_env is the name of the variable that holds the key, without a $")
    if "@" in entry.base_url:
        raise ValueError("base_url holds a password, which would be shared with this file")
    if ours := _OUR_FIELDS & entry.extra_body.keys():
        raise ValueError(
            f"extra_body cannot set {min(ours)}, on which the cap or the reading of replies rests"
        )
    # People paste the address with the route on its end.
    address = entry.base_url.strip().rstrip("/").removesuffix("/chat/completions")
    return msgspec.structs.replace(entry, base_url=address)


def _items(name: str, value: object, place: str) -> list[object]:
    if name == "price" and isinstance(value, Mapping):
        value = [f"{model}={price}" for model, price in value.items()]
    if isinstance(value, Mapping):
        raise UsageError(f"{place}: takes a list, not a table.")
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if name == "reports":  # a file's name may hold a comma
        return items
    split = [re.split("[,，]", item) if isinstance(item, str) else [item] for item in items]
    return [part for parts in split for part in parts if str(part).strip()]


def _number(name: str, text: str) -> float | None:
    plain = re.sub(r"^(us)?\$ *| *(\$|usd)$", "", text.lower()) if name == "budget" else text
    # "1,500" could be one and a half, and a cap must not be guessed a thousand times too high.
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}", plain) or re.fullmatch(
        r"\$\d{1,3},\d{3}", text
    ):
        plain = plain.replace(",", "")
    try:
        return float(plain)  # which, unlike msgspec, takes ".5"
    except ValueError:
        return None


def _check_together(settings: Settings) -> None:
    if settings.deadline is not None:
        deadline_seconds(settings.deadline)
    if (weights := settings.combined) is not None and (len(weights) != 2 or abs(sum(weights) - 1) > 1e-6):
        raise UsageError("--combined: give two weights that sum to 1, such as 0.6,0.4.")
    if settings.metrics == ():
        raise UsageError("--metrics: none is named. Name one, or leave the option out.")
    both = sorted(set(settings.agents) & set(settings.forget))
    contradictions = [
        (
            settings.refetch and settings.offline,
            "--refetch requests pages again, and --offline requests none",
        ),
        (settings.example and settings.reports, "--example has its own reports, and others are given too"),
        (both, f"--agents selects {', '.join(both)}, and --forget removes it"),
    ]
    for clash, cause in contradictions:
        if clash:
            raise UsageError(f"{cause}. Change one of the two, here or in drb.toml.")
