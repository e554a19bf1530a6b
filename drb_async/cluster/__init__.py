"""Runs a sweep's tasks on Dask workers. The hub, run.db and the outputs stay in the user's process.

This file does not import Dask, which may not be installed.
"""

import re
from importlib.util import find_spec

from drb_async.errors import UsageError

MOST_LOCAL_WORKERS = 256


def parse_cluster(spec: str) -> int | str:
    """A number of local workers, or a scheduler's address."""
    if not find_spec("distributed"):
        raise UsageError(
            "--cluster needs Dask, which is not installed.\n"
            'Run pip install ".[cluster]" in a clone of drb_async, or leave --cluster out.'
        )
    if local := re.fullmatch(r"local: *(\d{1,9})", spec, re.IGNORECASE):
        if 1 <= int(local[1]) <= MOST_LOCAL_WORKERS:
            return int(local[1])
        raise UsageError(f"--cluster {spec}: give from 1 to {MOST_LOCAL_WORKERS} workers, as in local:4.")
    remote = re.fullmatch(r"(?:(tcp|tls)://)?((?:[\w.-]+|\[[\da-f:]+\]):(\d{1,5}))/?", spec, re.IGNORECASE)
    if not remote or int(remote[3]) > 65535:
        raise UsageError(
            f"--cluster {spec}: not a scheduler's address.\n"
            "Give one such as tcp://10.0.0.5:8786, or local:4 for four workers on this machine."
        )
    return f"{(remote[1] or 'tcp').lower()}://{remote[2]}"
