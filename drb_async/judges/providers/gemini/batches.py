"""Gemini's batch API."""

import io
from collections.abc import AsyncIterator, Awaitable, Sequence
from typing import Any, TypeVar

import msgspec
from google.genai import types
from msgspec import Raw, Struct, structs

from drb_async.errors import Cause
from drb_async.judges.prompts import Schema, plainer, rewritten
from drb_async.judges.providers.failures import ErrorBody, read_error
from drb_async.judges.providers.gemini.client import GeminiClient, read_generated
from drb_async.judges.wire import BatchState, Failure, Reply, Request
from drb_async.keys import quoted
from drb_async.records.calls import RateLimits, Signal

T = TypeVar("T")
_OPEN_API = (
    "properties",
    "required",
    "items",
    "anyOf",
    "enum",
    "description",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
)
_ENDED = ("succeeded", "partially_succeeded", "failed", "cancelled", "expired")


class _Line(Struct, frozen=True):
    key: str
    response: Raw = Raw(b"null")
    error: Any = None
    status: Any = None


class GeminiBatches(GeminiClient):
    # A file may hold 2 GB, but it is built in memory, and a batch that expires returns nothing at all.
    max_lines = 50_000
    max_bytes = 100_000_000

    async def submit(self, name: str, lines: Sequence[tuple[str, Request]]) -> str | Failure:
        calls = [{"key": id, "request": self._body(request)} for id, request in lines]
        content = io.BytesIO(msgspec.json.Encoder().encode_lines(calls))
        file = await self._ask(self.sdk.files.upload(file=content, config={"mime_type": "jsonl"}))
        if isinstance(file, Failure):
            return file
        # Creating twice makes two jobs, so the name is how `find` keeps one from being bought twice.
        order = self.sdk.batches.create(
            model=self.provider.model.name, src={"file_name": file.name}, config={"display_name": name}
        )
        job = await self._ask(order, creates=True)
        # A batch that the queue cannot hold is refused like a call that comes too soon, but with no wait.
        if isinstance(job, Failure) and job.signal is Signal.THROTTLED and job.limits == RateLimits():
            return structs.replace(job, cause=Cause.TOO_LONG)
        return (
            job if isinstance(job, Failure) else job.name or self.failures.unreadable("a batch with no name")
        )

    async def find(self, name: str, since: float) -> str | Failure | None:
        async def search() -> str | None:
            # The listing promises no order, so an old job does not end the search.
            async for job in await self.sdk.batches.list(config={"page_size": 100}):
                if job.display_name == name:
                    return job.name
            return None

        return await self._ask(search())

    async def state(self, remote: str) -> BatchState | Failure:
        job = await self._ask(self.sdk.batches.get(name=remote))
        if isinstance(job, Failure):
            return job
        state = job.state.value.partition("_STATE_")[2].lower() if job.state else "unknown"
        if state == "failed" and not _results(job):
            reason = quoted(job.error.message or "") if job.error else "no reason given"
            return BatchState(
                True, state, Failure(Cause.PROVIDER, f"{self.provider.model} failed the batch: {reason}")
            )
        return BatchState(state in _ENDED, quoted(state.replace("_", " ")))

    async def collect(self, remote: str) -> AsyncIterator[tuple[str | None, Reply | Failure]]:
        content = await self._ask(self._download(remote))
        if isinstance(content, Failure):
            yield None, content
        elif content is not None:
            for line in self.failures.lines(content, _Line):
                yield (None, line) if isinstance(line, Failure) else (line.key, self._outcome(line))

    def _body(self, request: Request) -> dict[str, Any]:
        """In a batch a JSON schema is ignored, and only the older field holds."""
        body = self.provider.body(request)
        config = body["generationConfig"]
        if schema := config.pop("responseJsonSchema", None):
            try:
                config["responseSchema"] = _open_api(schema, schema.get("$defs", {}))
            except RecursionError:  # a shape that holds itself cannot be written out
                return self.provider.body(plainer(request) or request)
        return body

    async def _download(self, remote: str) -> bytes | None:
        file = _results(await self.sdk.batches.get(name=remote))
        return await self.sdk.files.download(file=file) if file else None

    async def _ask(self, call: Awaitable[T], *, creates: bool = False) -> T | Failure:
        result = await self.once(call)
        if isinstance(result, ErrorBody | Failure):
            return self.failures.of_batch_call(result, creates=creates)
        return result

    def _outcome(self, line: _Line) -> Reply | Failure:
        body = bytes(line.response)
        if body == b"null" and (error := line.error or line.status):
            return self.failures.of_error(read_error(None, {"error": error}))
        outcome = read_generated(self.provider, body)
        return structs.replace(outcome, tier="batch") if isinstance(outcome, Reply) else outcome


def _open_api(schema: Schema, definitions: Schema) -> Schema:
    """The older field takes no references and few keywords, and has its own list for the keys' order."""

    def change(node: Schema) -> Schema:
        if "$ref" in node:
            return _open_api(definitions[node["$ref"].rpartition("/")[2]], definitions)
        kept = {name: value for name, value in node.items() if name in _OPEN_API}
        if "properties" in node:
            kept["propertyOrdering"] = list(node["properties"])
        if not all(isinstance(choice, str) for choice in kept.get("enum", ())):
            kept |= {"type": "NUMBER", "description": f"One of {kept.pop('enum')}."}
        elif "enum" in kept:
            kept["type"] = "STRING"
        kinds = node.get("type", [])
        kinds = [kinds] if isinstance(kinds, str) else sorted(kinds, key="null".__eq__)
        if kinds:
            kept["type"] = kinds[0].upper()
        return kept | {"nullable": True} if "null" in kinds[1:] else kept

    return rewritten({name: value for name, value in schema.items() if name != "$defs"}, change)


def _results(job: types.BatchJob) -> str | None:
    return job.dest.file_name if job.dest else None
