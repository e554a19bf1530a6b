"""A harness's prompts, read from its Python files without running them."""

import ast
import re
import warnings
from pathlib import Path
from string import Formatter

from drb_async.errors import UsageError


def filled(template: str, **values: str) -> str:
    """What the harness would send, except that no value can open or close one of the prompt's tags."""
    if tags := set(re.findall(r"</(\w+)>", template)):
        opening = re.compile(rf"<(?=\s*+/?\s*+(?:{'|'.join(tags)})[\s/>])", re.IGNORECASE)
        values = {name: opening.sub("&lt;", value) for name, value in values.items()}
    return "".join(text + (values[name] if name else "") for text, name, *_ in Formatter().parse(template))


def checked_template(path: Path, name: str, template: str, fields: set[str]) -> str:
    try:
        found = [rest for _, *rest in Formatter().parse(template) if rest[0] is not None]
    except ValueError as error:
        raise UsageError(f"{path}: {name} cannot be filled ({error}).") from None
    if {field for field, _, _ in found} != fields or any(spec or conversion for _, spec, conversion in found):
        wanted = ", ".join(f"{{{field}}}" for field in sorted(fields))
        raise UsageError(f"{path}: {name} must have the placeholders {wanted}, and no others.")
    return template


def parsed(path: Path) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(path.read_bytes())
    except OSError as error:
        raise UsageError(
            f"{path}: cannot be read ({error.strerror}), and the official protocol needs its prompt."
        ) from None
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UsageError(f"{path}: not valid Python ({error}).") from None


def plain_string(path: Path, name: str) -> str:
    # The last statement that sets the name is the one that the harness would use.
    for statement in reversed(parsed(path).body):
        match statement:
            case ast.Assign([ast.Name(set_name)], ast.Constant(str(text))) | ast.AnnAssign(
                ast.Name(set_name), _, ast.Constant(str(text))
            ) if set_name == name:
                return text
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                continue
        names = (node for node in ast.walk(statement) if isinstance(node, ast.Name) and node.id == name)
        if any(isinstance(node.ctx, ast.Store) for node in names):
            break
    raise UsageError(f"{path}: {name} is not set to a plain string, and the file is never run.")
