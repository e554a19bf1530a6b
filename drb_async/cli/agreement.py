"""`calibrate`, `sample` and `compare`: how far a judge, or a difference, can be trusted."""

import shlex
from pathlib import Path
from typing import Any

from drb_async.cli.screen import next_command, print_json, say, show, warnings_shown
from drb_async.config import load_settings
from drb_async.errors import UsageError

WORSE = 1
SAMPLE_SIZE = 200


def calibrate(options: dict[str, Any]) -> int:
    from drb_async.api.calibrating import measure_judge
    from drb_async.cli.progress import steps_shown

    path = Path(options.pop("file")).expanduser()
    with warnings_shown(), steps_shown("rows") as on_step:
        found = measure_judge(path, options, on_step)
    print_json(found)
    if found.n and found.balanced_accuracy is None:
        say("Balanced accuracy needs rows labelled supported or met, and rows labelled otherwise.", "yellow")
    say(found.message, "yellow" if found.exit_status else "green")
    return found.exit_status


def sample(options: dict[str, Any]) -> int:
    from drb_async.results.sample import write_sample

    path = Path(options.pop("file")).expanduser()
    size, seed = _whole(options, "size", SAMPLE_SIZE), _whole(options, "seed", 0)
    criteria = bool(options.pop("criteria", False))
    out = load_settings(options).out
    written = write_sample(out, path, size, seed, criteria=criteria)
    noun, labels = ("claims", "supported, partial, contradicted or absent")
    if criteria:
        noun, labels = (
            "criteria",
            "met or unmet (a fault, with a weight below 0, is met if it is there)",
        )
    say(
        f"Wrote {written:,} {noun} to {path}. Fill in its label column with {labels}, or just yes or no. "
        f"Then:\n{next_command(f'calibrate {shlex.quote(str(path))}', out)}"
    )
    return 0


def compare(options: dict[str, Any]) -> int:
    from drb_async.api import comparing

    found = comparing.compare(
        options["a"], options["b"], agent_a=options.get("agent_a"), agent_b=options.get("agent_b")
    )
    if options.get("json"):
        print_json(found)
    else:
        show(*found.tables)
    return WORSE if found.worse and options.get("fail_if_worse") else 0


def _whole(options: dict[str, Any], name: str, default: int) -> int:
    given = options.pop(name, default)
    try:
        return int(given)
    except ValueError:
        raise UsageError(f"--{name}: {given!r} is not a whole number.\nGive one such as {default}.") from None
