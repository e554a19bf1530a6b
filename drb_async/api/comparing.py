"""`compare`."""

from pathlib import Path

from drb_async.api.options import AnyPath
from drb_async.results import compare as runs
from drb_async.results.compare_tables import Comparison

__all__ = ["Comparison", "compare"]


def compare(a: AnyPath, b: AnyPath, *, agent_a: str | None = None, agent_b: str | None = None) -> Comparison:
    """Two --out folders, which may be the same one. An agent named on one side only is taken on both."""
    named = agent_a or agent_b
    agents = (named, agent_b or named) if named else None
    return runs.compare(Path(a).expanduser(), Path(b).expanduser(), agents)
