"""Every option of a run, once. The command line, drb.toml and the Python API all fill this record."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from drb_async.records.calls import Tier
from drb_async.records.scores import Effort, Evidence, ProtocolName


class ProviderEntry(Struct, frozen=True, forbid_unknown_fields=True):
    """A server of chat completions, under [providers.NAME] in drb.toml."""

    base_url: str = ""
    key_env: str = ""  # the variable that holds its key
    extra_body: dict[str, Any] = {}  # sent with every request
    price: str | dict[str, str] = ""  # as INPUT/OUTPUT, for all its models or by model


@dataclass(frozen=True, kw_only=True)
class Settings:
    """An option left at None takes the value that `out` remembers, and failing that its default."""

    reports: tuple[Path, ...] = ()
    """JSONL, JSON, CSV or Markdown files, or folders of them. Default: data/test_data/raw_data or reports."""
    example: bool = False
    """Evaluate the bundled example."""
    out: Path = Path("results")
    """The folder for run.db and all outputs."""
    metrics: tuple[str, ...] | None = None
    """Any of race, rubric, fact, audit, grounding and your MODULE:NAME. Default: all that can be judged."""

    id_field: str | None = None
    """The field that holds a report's id."""
    prompt_field: str | None = None
    """The field that holds a report's prompt."""
    article_field: str | None = None
    """The field that holds a report's text."""
    sources_field: str | None = None
    """The field that holds a report's sources, if its text does not list them."""
    benchmark: Path | None = None
    """drb (the default), draco, drb2 or researchrubrics, which we download; or a folder with a copy."""
    tasks: Path | None = None
    """A file of your own tasks: id and prompt, and optionally language, topic, checklist and criteria."""
    reference: str | None = None
    """The reports that RACE compares with: a file, one of the agents, or benchmark (the default)."""

    agents: tuple[str, ...] = ()
    """Only these agents."""
    ids: tuple[str, ...] = ()
    """Only these task ids, such as 1,7,51-60."""
    topics: tuple[str, ...] = ()
    """Only tasks on these topics."""
    language: str | None = None
    """Only tasks in this language: en or zh."""
    limit: int | None = None
    """Only this many tasks, spread over languages and topics."""
    baseline: str | None = None
    """Show every agent's difference from this one."""
    until_decided: bool = False
    """Stop as soon as each agent is clearly better or worse than --baseline on the first metric."""

    protocol: ProtocolName | None = None
    """official uses the benchmark's own prompts and steps, and costs more. Default: fast."""
    judge: str | None = None
    """The citation judge: local, or PROVIDER:MODEL such as openai:gpt-5.4-mini. Default: by your API key."""
    race_judge: str | None = None
    """The RACE judge. Default: by your API key."""
    providers: dict[str, ProviderEntry] = field(default_factory=dict)
    """More providers, by name. Only drb.toml and Python can give them."""
    rubric_judge: str | None = None
    """The judge of checklists. Default: the benchmark's own if its key is set, else the RACE judge."""
    effort: Effort | None = None
    """The citation judge's reasoning effort. Default: low."""
    race_effort: Effort | None = None
    """The RACE judge's reasoning effort. Default: medium."""
    rubric_effort: Effort | None = None
    """The reasoning effort of the judge of checklists. Default: the benchmark's own, else medium."""
    evidence: Evidence | None = None
    """What the judge sees of a long page. Default: passages."""
    skip_cleaning: bool | None = None
    """Give reports to the RACE judge as they are, citations included."""
    replicates: int = 1
    """Judge everything this many times, to measure the judge's own noise."""
    local_model: Path | None = None
    """A folder that holds the local judge's model, in place of the download."""
    combined: tuple[float, float] | None = None
    """Weights of RACE and citation accuracy in an unofficial combined score, such as 0.6,0.4."""

    budget: float = 50.0
    """The most dollars that all runs in this --out may spend together."""
    deadline: str | None = None
    """Stop after a time such as 8h or 90m, or at a time such as 07:30."""
    tier: Tier = "standard"
    """flex and batch cost half as much and take longer."""
    wait: bool = True
    """Wait for submitted batches. With --no-wait, the same command collects them later."""
    price: tuple[str, ...] = ()
    """Dollars per million tokens, as MODEL=INPUT/OUTPUT or MODEL=INPUT/OUTPUT/CACHED."""
    concurrency: int = 64
    """The most judge calls at one time."""
    rpm: float | None = None
    """Requests a minute to each model. Default: learned from the provider."""
    tpm: float | None = None
    """Tokens a minute to each model. Default: learned from the provider."""
    timeout: float = 900.0
    """Seconds that one judge call may take."""
    cluster: str | None = None
    """Run on Dask workers: a scheduler's address, or local:N."""

    fetcher: Literal["auto", "direct", "jina", "browser"] = "auto"
    """How to get pages. auto tries a direct request, then the browser and Jina if they are set up."""
    pages: Path | None = None
    """JSONL of url and text, used in place of fetching those URLs."""
    sources: Path | None = None
    """A folder of your own documents, which reports cite by path."""
    hosts: dict[str, dict[str, str]] = field(default_factory=dict)
    """By host, the environment variable that holds each header. Only drb.toml and Python can give them."""
    offline: bool = False
    """Fetch no cited page: use only stored pages and --pages."""
    host_rps: float = 2.0
    """Requests a second to one host."""
    page_timeout: float = 45.0
    """Seconds to wait for a site to answer."""
    robots: bool = False
    """Obey robots.txt."""
    allow_private_hosts: bool = False
    """Also fetch from localhost and private networks."""
    chromium: Path | None = None
    """The browser's executable. Default: found on PATH."""

    refetch: bool = False
    """Try unreadable pages again."""
    rejudge: bool = False
    """Replace results of another judge, protocol or older method. Pages and spending are kept."""
    force: bool = False
    """Judge the selected reports again, and pay again."""
    reuse: Path | None = None
    """Reuse the pages and judge replies of another run's --out."""
    forget: tuple[str, ...] = ()
    """Remove these agents from the results. Their judge replies stay in the cache."""
