"""`serve`."""

import time
from contextlib import suppress
from typing import Any

from drb_async.api.loop import background_loop
from drb_async.api.server import serving
from drb_async.cli.screen import say, warnings_shown
from drb_async.config import load_settings
from drb_async.errors import UsageError
from drb_async.metrics.reward import Reward
from drb_async.sweep.ending import COMPLETE


def serve(options: dict[str, Any]) -> int:
    host, port = options.pop("host", "127.0.0.1"), options.pop("port", "8765")
    if not (port.isdecimal() and len(port) < 6 and int(port) < 1 << 16):
        raise UsageError(
            f"--port: {port!r} is not a port.\nGive a number up to 65535, or 0 for any free one."
        )
    reward = Reward(options.pop("reward", None))
    settings = load_settings(options)
    with (
        warnings_shown(),
        background_loop() as portal,
        portal.wrap_async_context_manager(serving(settings, reward, host, int(port))) as (url, scorer),
    ):
        methods = scorer.methods
        say(f"Scoring {', '.join(methods.metrics)} with {', '.join(map(str, methods.models()))}.")
        say(f"${scorer.spent().spent_usd:,.2f} of ${settings.budget:,.2f} is spent. Ctrl-C stops the server.")
        with suppress(KeyboardInterrupt):
            print(url, flush=True)
            while True:
                time.sleep(3600)
        say("Stopping once paid calls have finished. Ctrl-C again abandons them.", "yellow")
    return COMPLETE
