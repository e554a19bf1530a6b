"""The fake provider's models: what they answer, how long they take and what they charge."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha1
from random import Random
from typing import NamedTuple

import msgspec


class Tariff(NamedTuple):
    """Dollars per million tokens, written out here so that the bill does not rest on the code under test."""

    input: float
    cached: float
    output: float
    tokens_per_second: int = 150
    cache_write: float = 0


TARIFFS = {
    "gpt-5.5": Tariff(5, 0.5, 30, 70),
    "gpt-5.4": Tariff(2.5, 0.25, 15, 80),
    "gpt-5.4-mini": Tariff(0.75, 0.075, 4.5),
    "gpt-5.6-luna": Tariff(0.2, 0.02, 1.2, cache_write=0.25),
    "gpt-4.1-mini": Tariff(0.4, 0.1, 1.6),
    "gemini-3.1-pro-preview": Tariff(2, 0.2, 12, 70),
    "gemini-3.5-flash-lite": Tariff(0.3, 0.03, 2.5),
    "gemini-2.5-flash-lite": Tariff(0.1, 0.01, 0.4),
    "gemini-4-hydrogen": Tariff(1.5, 0.075, 7.5),
    "claude-haiku-5-5": Tariff(0.1, 0.01, 0.5, cache_write=0.125),
    "claude-opus-5-6": Tariff(4, 0.2, 20, 70, cache_write=5),
    "deepseek-flash": Tariff(0.15, 0.003, 0.6),
    "qwen-plus": Tariff(0.4, 0.08, 1.2),
    "tiny": Tariff(0, 0, 0),  # for compatible:tiny
}
THINKING = {"low": 200, "medium": 1500, "high": 4000}
SEARCH_FEE = 10_000  # micro-dollars
_CACHE_STEP = 8192  # characters: about 2,048 tokens


@dataclass
class Call:
    """One request, whichever API it came through, and what became of it."""

    service: str  # the first part of its path: "openai" (compatible: too), "gemini" and so on
    model: str  # without OpenRouter's maker
    system: str
    prompt: str
    schema: dict | None
    effort: str | None
    max_output: int | None
    tier: str
    body: dict = field(repr=False)
    headers: dict = field(default_factory=dict, repr=False)
    breakpoint: int | None = None  # where an explicit cache entry ends in `prompt`; 0 for no entry
    searches: int = 0  # tool calls made, each for a fee
    searched: int = 0  # tokens of input that they added
    number: int = 0  # in order of arrival, from 1
    attempt: int = 0  # 2 when the same request came once before
    fault: object = None
    text: str = ""
    cut: bool = False
    tokens_in: int = 0
    cached: int = 0
    cache_write: int = 0
    thinking: int = 0
    tokens_out: int = 0  # includes thinking
    cost: float = 0  # micro-dollars

    @cached_property
    def identity(self):
        parts = [self.model, self.effort, self.schema, self.system, self.prompt]
        return sha1(msgspec.json.encode(parts)).hexdigest()


def count_tokens(text):
    return (len(text.encode(errors="replace")) + 3) // 4


def realistic(scale=1.0):
    """A latency model: half a second, reading, then writing at the model's speed, give or take a quarter."""

    def seconds(call):
        speed = TARIFFS.get(call.model, TARIFFS["tiny"]).tokens_per_second
        typical = 0.5 + (call.tokens_in - call.cached) / 20_000 + call.tokens_out / speed
        return typical * Random(call.identity).lognormvariate(0, 0.25) * scale

    return seconds


def write(call, answer, prose):
    """Fills in the reply, as far as the output cap allows."""
    if answer is None:
        answer = schema_reply(call, prose) if call.schema else "A plain reply."
    canned = {
        "garbage": "Here is my view, in prose.",
        "refusal": "I cannot help with that.",
        "filtered": "",
    }
    text = canned.get(call.fault, as_text(answer))
    thinking = THINKING.get(call.effort, 0)
    wanted = thinking + count_tokens(text)
    room = wanted - count_tokens(text) // 2 - 1 if call.fault == "cut" else wanted
    call.tokens_out = min(room, call.max_output or room)
    call.thinking, call.cut = min(thinking, call.tokens_out), call.tokens_out < wanted
    call.text = text[: call.tokens_out - call.thinking] if call.cut else text


def charge(call, tariff, cache):
    """Fills in the usage and the cost, and returns the cache entries that the call will leave."""
    whole = call.system + call.prompt
    entries = prefixes(call, tariff)
    warm = max((end for end, entry in entries if entry in cache), default=0)
    call.cached = count_tokens(whole[:warm])
    if tariff.cache_write and entries and not warm:
        call.cache_write = count_tokens(whole[: entries[-1][0]])
    call.tokens_in = count_tokens(whole) + len(msgspec.json.encode(call.schema)) // 4 + call.searched
    fresh = call.tokens_in - call.cached - call.cache_write
    call.cost = (1 if call.tier == "standard" else 0.5) * (
        fresh * tariff.input
        + call.cached * tariff.cached
        + call.cache_write * tariff.cache_write
        + call.tokens_out * tariff.output
    )
    call.cost += call.searches * SEARCH_FEE
    return [entry for _, entry in entries]


def prefixes(call, tariff):
    """Where a call's cache entries would end, as (characters, hash), shortest first."""
    text = call.system + call.prompt
    if not tariff.cache_write:
        ends = range(_CACHE_STEP, len(text) + 1, _CACHE_STEP)
    else:
        end = len(text) if call.breakpoint is None else len(call.system) + call.breakpoint
        ends = [end] if call.breakpoint != 0 and count_tokens(text[:end]) >= 1024 else []
    running, start, found = sha1(msgspec.json.encode([call.model, call.effort, call.schema])), 0, []
    for end in ends:
        running.update(text[start:end].encode())
        found.append((end, running.digest()))
        start = end
    return found


def schema_reply(call, prose=12, seed=None):
    """A valid instance of the call's schema, always the same for the same request.

    In an array, a field named like an id counts through the entries. `prose` is the words in a string.
    """
    rng = Random(seed or call.identity)

    def make(node, name, place):
        while "$ref" in node or "anyOf" in node:
            node = node["anyOf"][0] if "anyOf" in node else call.schema["$defs"][node["$ref"].split("/")[-1]]
        kind = node.get("type")
        kind = kind[0] if isinstance(kind, list) else kind
        if kind == "object":
            return {key: make(value, key, place) for key, value in node["properties"].items()}
        if kind == "array":
            length = node.get("minItems") or min(1, node.get("maxItems", 1))
            return [make(node["items"], name, place) for place in range(length)]
        return _scalar(node, kind, name, place, rng, prose)

    return make(call.schema, "", 0)


def _scalar(node, kind, name, place, rng, prose):
    counts = re.search(r"(^|_)(id|idx|index|number)$", name)
    if choices := node.get("enum") or ([node["const"]] if "const" in node else None):
        return choices[place % len(choices)] if counts else rng.choice(_likely(choices))
    low = node.get("minimum", min(1, node.get("maximum", 1)))
    high = node.get("maximum", low + place if counts else low)
    match kind:
        case "string":
            return " ".join(["word"] * prose).ljust(node.get("minLength", 0), "s")[: node.get("maxLength")]
        case "boolean":
            return "unusable" not in name if "usable" in name else rng.random() < 0.85
        case "integer":
            return min(low + place, high) if counts else rng.randint((low + high + 1) // 2, high)
        case "number":
            return min(high, max(low, round(rng.uniform((low + high) / 2, high), 1)))
    return None


def _likely(choices):
    usable = [choice for choice in choices if choice != "unusable"] or choices
    return usable + ["supported"] * (len(usable) + 1) if "supported" in usable else usable


def as_text(answer):
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)


def schema_in(prompt):
    """A model reads the shape of its reply in the prompt too."""
    found = re.search(r'^\{"type": "object".*', prompt, re.MULTILINE)
    return found and json.loads(found[0])


def has_bounds(schema):
    return bool(re.search(r'"(minimum|maximum|maxLength|maxItems)":', json.dumps(schema)))


def why_not_strict(node):
    """What OpenAI's strict mode would hold against a schema, or None."""
    if "$ref" in node and set(node) - {"$ref", "$defs"}:
        return "$ref cannot have keywords beside it"
    if banned := {"allOf", "not", "if"} & set(node):
        return f"{banned.pop()} is not permitted"
    fields = node.get("properties", {})
    closed = node.get("additionalProperties") is False and set(node.get("required", ())) == set(fields)
    if node.get("type") == "object" and not closed:
        return "an object must require all its properties and allow no others"
    inner = [*fields.values(), *node.get("$defs", {}).values(), *node.get("anyOf", ()), node.get("items")]
    return next(filter(None, map(why_not_strict, filter(None, inner))), None)
