"""Putting other people's text into a prompt, and stating the shape of the reply."""

import json
from collections.abc import Callable
from typing import Any

import msgspec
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


def inert(text: str) -> str:
    """Text that can neither close its delimiters nor open ours."""
    return text.replace("<", "&lt;")


def tagged(tag: str, text: str) -> str:
    return f"<{tag}>\n{inert(text)}\n</{tag}>\n"


def strict_object(**properties: dict[str, Any]) -> dict[str, Any]:
    """A JSON schema as strict mode wants it. The reply's keys come in this order."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def strict_schema(kind: type) -> dict[str, Any]:
    """That of a Struct, as strict mode wants it."""

    def strict(node: dict[str, Any]) -> dict[str, Any]:
        node = {key: value for key, value in node.items() if key not in ("title", "default")}
        if "properties" in node:
            return node | strict_object(**{name: strict(one) for name, one in node["properties"].items()})
        if node.get("type") == "object":
            raise TypeError(f"{kind.__name__}: a reply cannot hold a dict. Use a Struct or a list of them.")
        if "enum" in node:
            node.setdefault("type", "string" if isinstance(node["enum"][0], str) else "integer")
        if "anyOf" in node:
            node["anyOf"] = list(map(strict, node["anyOf"]))
        return node | {"items": strict(node["items"])} if "items" in node else node

    if not (isinstance(kind, type) and issubclass(kind, msgspec.Struct)):
        raise TypeError(f"A reply is a msgspec.Struct, and {kind!r} is not one.")
    whole = msgspec.json.schema(kind)
    definitions = {name: strict(one) for name, one in whole["$defs"].items()}
    root = definitions.pop(whole["$ref"].rpartition("/")[2])
    return root | {"$defs": definitions} if definitions else root


def numbered(count: int, definition: str) -> dict[str, Any]:
    """An object with the keys "1" to `count`. Unlike a list, it cannot skip or shift an entry."""
    return strict_object(**{str(n): {"$ref": f"#/$defs/{definition}"} for n in range(1, count + 1)})


def in_order(entries: dict[str, Any], count: int) -> list[Any]:
    """The values of a `numbered` object. One that is missing or extra makes the reply garbage."""
    numbers = [str(n) for n in range(1, count + 1)]
    if entries.keys() != set(numbers):
        raise ValueError(f"expected entries 1 to {count}")
    return [entries[n] for n in numbers]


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
