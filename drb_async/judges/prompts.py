"""Putting other people's text into a prompt, and stating the shape of the reply."""

from typing import Any

import msgspec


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
