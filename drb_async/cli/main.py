"""Runs a command, and turns what it raises into a message and an exit status."""

import gc
import os
import signal
import sys
from importlib import import_module

from drb_async.cli.parser import parse
from drb_async.errors import UsageError


def main() -> None:
    command, options = parse(sys.argv[1:])
    # A run holds thousands of waiting coroutines, which the collector would walk again and again.
    gc.set_threshold(20_000, 10, 10)
    # The database's thread takes the interpreter's lock back after every statement, while calls wait for it.
    sys.setswitchinterval(0.0005)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    # A container's stop is a Ctrl-C too.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        # Each command imports only what it needs.
        module, function = command.handler.split(":")
        status = getattr(import_module(f"drb_async.cli.{module}"), function)(options)
        sys.stdout.flush()
    except* UsageError as errors:
        status = _report(errors)
    except* KeyboardInterrupt:
        print("Interrupted. Run the same command to go on.", file=sys.stderr)
        status = 130
    except* BrokenPipeError:
        # Whoever read our output, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    gc.freeze()  # spares the interpreter a last, slow collection
    sys.exit(status)


def _report(error: BaseException) -> int:
    from drb_async.sweep.run_log import printable

    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    print(printable(str(error)), file=sys.stderr)
    return 2
