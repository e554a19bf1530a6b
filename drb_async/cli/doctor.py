"""`doctor`."""

import math
from functools import partial
from typing import Any

from drb_async.api.doctor import CAP, examine
from drb_async.api.loop import Watch, run_blocking
from drb_async.cli.screen import download_bar, show
from drb_async.config import load_settings
from drb_async.judges.checkup import Checkup
from drb_async.keys import without_keys
from drb_async.records.calls import MICRO
from drb_async.results.display import counted
from drb_async.settings import Settings
from drb_async.sweep.ending import BAD_USAGE, COMPLETE

_MARKS = {"works": "ok  ", "note": "note", "fails": "FAIL"}


def doctor(options: dict[str, Any]) -> int:
    return run_blocking(partial(_doctor, load_settings(options)))


async def _doctor(settings: Settings, watch: Watch) -> int:
    checkup, failed = Checkup(min(CAP, int(settings.budget * MICRO))), 0
    with download_bar() as bar:
        async for finding in examine(settings, checkup, bar):
            failed += finding.state == "fails"
            text = without_keys(finding.text).replace("\n", "\n      ")
            show(f"{_MARKS[finding.state]}  {finding.subject}: {text}")
    verdict = f"Fix {counted(failed, 'problem')} before you run." if failed else "Nothing failed."
    cost = f"at most ${math.ceil(checkup.spent / 1000) / 1000:.3f}, outside any run's budget"
    show("", f"{verdict} These tests cost {cost if checkup.spent else 'nothing'}.")
    return BAD_USAGE if failed else COMPLETE
