"""Message Batches. One takes no name of ours, so each of its lines' ids starts with it."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct, structs

from drb_async.errors import Cause
from drb_async.judges.providers.anthropic import Anthropic
from drb_async.judges.providers.anthropic.messages import Messages
from drb_async.judges.providers.failures import CLOCK_SLACK, ErrorBody, read_error
from drb_async.judges.wire import BatchState, Failure, Reply, Request
from drb_async.keys import quoted
from drb_async.records.calls import Signal

_PATH = "/v1/messages/batches"
_AFTER_NAME = "_"
# A line's error has a type where a call would have had a status.
_STATUS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
}


class _Batch(Struct, frozen=True):
    id: str
    processing_status: str
    created_at: datetime
    request_counts: dict[str, int] = {}


class _Page(Struct, frozen=True):
    data: list[_Batch]
    has_more: bool = False


class _Error(Struct, frozen=True):
    error: dict[str, Any] = {}


class _Result(Struct, frozen=True):
    type: str
    message: Raw = Raw(b"null")
    error: _Error = _Error()


class _Line(Struct, frozen=True):
    custom_id: str
    result: _Result


class MessageBatches(Messages):
    max_lines = 100_000
    max_bytes = 128_000_000  # half of the 256 MB that one may have

    def __init__(self, provider: Anthropic) -> None:
        super().__init__(provider)
        self._names: dict[str, str] = {}  # of ended batches, by their ids

    async def submit(self, name: str, lines: Sequence[tuple[str, Request]]) -> str | Failure:
        calls = [{"custom_id": name + _AFTER_NAME + id, "params": self.provider.body(r)} for id, r in lines]
        response = await self.post(_PATH, msgspec.json.encode({"requests": calls}))
        batch = self.batch_record(response, _Batch, creates=True)
        if not isinstance(batch, Failure):
            return batch.id
        is_full = batch.signal is Signal.THROTTLED and not batch.limits.retry_after
        return structs.replace(batch, cause=Cause.TOO_LONG) if is_full else batch

    async def find(self, name: str, since: float) -> str | Failure | None:
        if isinstance(listed := await self._made_since(since - CLOCK_SLACK), Failure):
            return listed
        unknown = None
        for batch in listed:
            if batch.processing_status != "ended":
                detail = f"{self.provider.model}: batch {quoted(batch.id)} may be ours, and has not ended."
                unknown = Failure(Cause.PROVIDER, detail)
            elif isinstance(its_name := await self._name_of(batch.id), Failure):
                unknown = unknown if its_name.final else its_name
            elif its_name == name:
                return batch.id
        return unknown

    async def state(self, remote: str) -> BatchState | Failure:
        batch = self.batch_record(await self.get(f"{_PATH}/{remote}"), _Batch)
        if isinstance(batch, Failure):
            return batch
        counts = ", ".join(f"{count} {kind}" for kind, count in batch.request_counts.items() if count)
        return BatchState(batch.processing_status == "ended", quoted(counts))

    async def collect(self, remote: str) -> AsyncIterator[tuple[str | None, Reply | Failure]]:
        for line in await self._lines(remote):
            if isinstance(line, Failure):
                yield None, line
            else:
                yield line.custom_id.rpartition(_AFTER_NAME)[2], self._outcome(line.result)

    async def _lines(self, remote: str) -> list[_Line | Failure]:
        response = await self.get(f"{_PATH}/{remote}/results")
        if isinstance(response, ErrorBody | Failure):
            return [self.failures.of_batch_call(response)]
        return list(self.failures.lines(response.content, _Line))

    async def _made_since(self, since: float) -> list[_Batch] | Failure:
        found: dict[str, _Batch] = {}
        cursor: dict[str, str] = {}
        while True:
            page = self.batch_record(await self.get(_PATH, limit=100, **cursor), _Page)
            if isinstance(page, Failure):
                return page
            # The newest come first.
            new = [b for b in page.data if b.created_at.timestamp() >= since and b.id not in found]
            found |= {batch.id: batch for batch in new}
            if not (page.has_more and new):
                return list(found.values())
            cursor = {"after_id": page.data[-1].id}

    async def _name_of(self, remote: str) -> str | Failure:
        if remote not in self._names:
            if isinstance(first := (await self._lines(remote))[0], Failure):
                return first
            self._names[remote] = first.custom_id.rpartition(_AFTER_NAME)[0]
        return self._names[remote]

    def _outcome(self, result: _Result) -> Reply | Failure:
        if result.type == "succeeded":
            outcome = self.read(bytes(result.message))
            return structs.replace(outcome, tier="batch") if isinstance(outcome, Reply) else outcome
        error = result.error.error or {"message": f"the line was not run: {result.type}"}
        return self.failures.of_error(read_error(_STATUS.get(str(error.get("type")), 500), error))
