"""A reply's JSON schema, for services that take less of it than strict mode does."""

import json
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from drb_async.judges.wire import Request

Schema = dict[str, Any]
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_LENGTHS = ("minLength", "maxLength", "minItems", "maxItems")
# Some services refuse JSON mode unless the prompt has the word.
_SHAPE = (
    "Reply with one JSON object and nothing else. It must fit the JSON schema below, "
    "with its keys in the same order. Do not repeat the schema."
)


def plainer(request: Request) -> Request | None:
    """The next form to try: JSON mode with the schema in the prompt, and then the prompt alone."""
    if request.schema:
        system = f"{request.system}\n\n{_SHAPE}\n{json.dumps(request.schema, ensure_ascii=False)}".lstrip()
        return replace(request, system=system, schema=None, json_mode=True)
    return replace(request, json_mode=False) if request.json_mode else None


def rewritten(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Changes each schema in it, the inner ones first. A property's name is never taken for a keyword."""
    node = dict(schema)
    for keyword in node.keys() & {"properties", "$defs"}:
        node[keyword] = {name: rewritten(inner, change) for name, inner in node[keyword].items()}
    for keyword in node.keys() & {"anyOf", "prefixItems"}:
        node[keyword] = [rewritten(inner, change) for inner in node[keyword]]
    if isinstance(node.get("items"), dict):
        node["items"] = rewritten(node["items"], change)
    return change(node)


def with_bounds_in_words(schema: Schema) -> Schema:
    """Claude refuses bounds as keywords, and reads them in a description."""

    def change(node: Schema) -> Schema:
        bounds = [f"{name}: {node.pop(name)}" for name in (*_BOUNDS, *_LENGTHS) if name in node]
        said = f"{node.get('description', '')} ({', '.join(bounds)})".lstrip()
        return node | {"description": said} if bounds else node

    return rewritten(schema, change)
