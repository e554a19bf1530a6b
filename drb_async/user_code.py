"""Loads the user's own Python, and shows its faults without our frames."""

import inspect
import sys
import traceback
from importlib import import_module
from pathlib import Path

from drb_async.errors import UsageError
from drb_async.keys import without_keys

_PACKAGE = str(Path(__file__).parent)


def load(spec: str, option: str) -> object:
    """`spec` is "module:name" or "path/file.py:name"."""
    module, _, name = spec.rpartition(":")
    if not module:
        raise UsageError(f"{option} {spec}: write it as MODULE:NAME, such as mine:{name} for mine.py.")
    if module.endswith(".py"):
        folder, module = Path(module).resolve().parent, Path(module).stem
    else:
        folder = Path.cwd()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        return getattr(import_module(module), name)
    except (Exception, SystemExit) as error:
        raise UsageError(f"{option} {spec} cannot be loaded.\n{own_traceback(error)}") from None


def own_traceback(error: BaseException) -> str:
    shown = traceback.TracebackException.from_exception(error)
    ours = (_PACKAGE, "<frozen", inspect.getfile(import_module))
    shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(ours)]
    return without_keys("".join(shown.format()).rstrip())
