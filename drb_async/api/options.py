"""The keyword arguments of the Python API, for type checkers and editors. `Settings` says what each means."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypedDict

from drb_async.metrics.protocol import Metric
from drb_async.records.calls import Tier
from drb_async.records.scores import Effort, Evidence, ProtocolName
from drb_async.settings import ProviderEntry

AnyPath = str | PathLike[str]


class Options(TypedDict, total=False):
    example: bool
    out: AnyPath
    metrics: str | Sequence[str | Metric]
    id_field: str
    prompt_field: str
    article_field: str
    sources_field: str
    benchmark: AnyPath
    tasks: AnyPath
    reference: AnyPath
    agents: Sequence[str]
    ids: str | Sequence[str | int]
    topics: Sequence[str]
    language: str
    limit: int
    baseline: str
    until_decided: bool
    protocol: ProtocolName
    judge: str
    race_judge: str
    rubric_judge: str
    providers: Mapping[str, Mapping[str, object] | ProviderEntry]
    effort: Effort
    race_effort: Effort
    rubric_effort: Effort
    evidence: Evidence
    skip_cleaning: bool
    replicates: int
    local_model: AnyPath
    combined: tuple[float, float]
    budget: float
    deadline: str
    tier: Tier
    wait: bool
    price: Sequence[str] | Mapping[str, str]
    concurrency: int
    rpm: float
    tpm: float
    timeout: float
    cluster: str
    fetcher: Literal["auto", "direct", "jina", "browser"]
    pages: AnyPath
    sources: AnyPath
    hosts: Mapping[str, Mapping[str, str]]
    offline: bool
    host_rps: float
    page_timeout: float
    robots: bool
    allow_private_hosts: bool
    chromium: AnyPath
    refetch: bool
    rejudge: bool
    force: bool
    reuse: AnyPath
    forget: Sequence[str]
