"""Loads the user's own Python, and shows its faults without our frames."""

import ast
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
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


def imported_beside(file: Path, module: str) -> list[bytes]:
    """The text of the user's other files that this one imports, directly or not. Nothing is run."""
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    if root.name in ("site-packages", "dist-packages"):
        return []  # beside it stands every library
    texts, waiting = {file: file.read_bytes()}, [file]
    while waiting:
        importer = waiting.pop()
        for stem in _imports(texts[importer], importer, root):
            for path in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
                if path not in texts and not path.is_relative_to(_PACKAGE) and path.is_file():
                    texts[path] = path.read_bytes()
                    waiting.append(path)
    return list(texts.values())[1:]


def _imports(text: bytes, file: Path, root: Path) -> Iterator[Path]:
    """Where each imported name would be, without its suffix."""
    with suppress(SyntaxError, ValueError, IndexError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                yield from (root.joinpath(*alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = file.parents[node.level - 1] if node.level else root
                module = base.joinpath(*(node.module or "").split("."))
                yield from (module, *(module / alias.name for alias in node.names))


def own_traceback(error: BaseException) -> str:
    shown = traceback.TracebackException.from_exception(error)
    ours = (_PACKAGE, "<frozen", inspect.getfile(import_module))
    shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(ours)]
    return without_keys("".join(shown.format()).rstrip())
