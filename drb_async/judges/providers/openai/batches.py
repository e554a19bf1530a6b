"""OpenAI's batch API."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct, structs

from drb_async.errors import Cause
from drb_async.judges.providers.failures import CLOCK_SLACK, ErrorBody, read_error, read_response
from drb_async.judges.providers.openai.chat import Chat, read_completion
from drb_async.judges.wire import BatchState, Failure, Reply, Request
from drb_async.keys import quoted

_ENDPOINT = "/v1/chat/completions"
_LABEL = "drb_async"


class _File(Struct, frozen=True):
    id: str


class _Errors(Struct, frozen=True):
    data: list[dict[str, Any]] | None = None


class _Counts(Struct, frozen=True):
    total: int = 0
    completed: int = 0


class _Batch(Struct, frozen=True):
    id: str
    status: str = ""
    created_at: float | None = None
    metadata: dict[str, Any] | None = None
    output_file_id: str | None = None
    error_file_id: str | None = None
    errors: _Errors | None = None
    request_counts: _Counts | None = None


class _Page(Struct, frozen=True):
    data: list[_Batch]
    has_more: bool = False


class _Response(Struct, frozen=True):
    status_code: int
    body: Raw = Raw(b"null")


class _Line(Struct, frozen=True):
    custom_id: str
    response: _Response | None = None
    error: Any = None


class OpenAIBatches(Chat):
    max_lines = 50_000
    max_bytes = 100_000_000  # half of a file's 200 MB: the rest is for escapes and each line's framing

    async def submit(self, name: str, lines: Sequence[tuple[str, Request]]) -> str | Failure:
        calls = [
            {"custom_id": id, "method": "POST", "url": _ENDPOINT, "body": self.provider.body(r, "batch")}
            for id, r in lines
        ]
        content = msgspec.json.Encoder().encode_lines(calls)
        file = self.batch_record(await self.once(self._upload(content)), _File)
        if isinstance(file, Failure):
            return file
        # There is no idempotency key, so the label is how `find` keeps a batch from being bought twice.
        order = {
            "input_file_id": file.id,
            "endpoint": _ENDPOINT,
            "completion_window": "24h",
            "metadata": {_LABEL: name},
        }
        response = await self.post("/batches", msgspec.json.encode(order))
        batch = self.batch_record(response, _Batch, creates=True)
        return batch if isinstance(batch, Failure) else batch.id

    async def find(self, name: str, since: float) -> str | Failure | None:
        cursor: dict[str, str] = {}
        while True:
            page = self.batch_record(await self.get("/batches", limit=100, **cursor), _Page)
            if isinstance(page, Failure):
                return page
            for batch in page.data:  # newest first
                if batch.created_at and batch.created_at < since - CLOCK_SLACK:
                    return None
                if (batch.metadata or {}).get(_LABEL) == name:
                    return batch.id
            if not (page.has_more and page.data):
                return None
            if cursor.get("after") == page.data[-1].id:
                return Failure(Cause.PROVIDER, f"{self.provider.model} lists the same batches on every page.")
            cursor = {"after": page.data[-1].id}

    async def state(self, remote: str) -> BatchState | Failure:
        batch = self.batch_record(await self.get(f"/batches/{remote}"), _Batch)
        if isinstance(batch, Failure):
            return batch
        counts = batch.request_counts
        progress = f", {counts.completed} of {counts.total} answered" if counts and counts.total else ""
        ended = batch.status in ("completed", "failed", "expired", "cancelled")
        rejected = batch.status == "failed" and not batch.output_file_id
        return BatchState(ended, quoted(batch.status + progress), self._why(batch) if rejected else None)

    async def collect(self, remote: str) -> AsyncIterator[tuple[str | None, Reply | Failure]]:
        batch = self.batch_record(await self.get(f"/batches/{remote}"), _Batch)
        if isinstance(batch, Failure):
            yield None, batch
            return
        failures = []
        for file in filter(None, (batch.output_file_id, batch.error_file_id)):
            response = await self.get(f"/files/{file}/content")
            if isinstance(response, ErrorBody | Failure):
                failures.append(self.failures.of_batch_call(response))
                continue
            for line in self.failures.lines(response.content, _Line):
                if isinstance(line, Failure):
                    failures.append(line)
                else:
                    yield line.custom_id, self._outcome(line)
        if failures:
            yield None, min(failures, key=lambda failure: failure.final)

    async def _upload(self, content: bytes) -> Any:
        raw = await self.sdk.files.with_raw_response.create(file=("requests.jsonl", content), purpose="batch")
        return raw.http_response

    def _why(self, batch: _Batch) -> Failure:
        errors = (batch.errors or _Errors()).data or [{"message": "the batch failed"}]
        # Its `param` names a field of one line, which says nothing of the other calls.
        error = read_error(400, errors[0] | {"param": None})
        failure = self.failures.of_error(error)
        if "token_limit_exceeded" in error.labels:
            return Failure(Cause.TOO_LONG, failure.detail)
        return failure

    def _outcome(self, line: _Line) -> Reply | Failure:
        if line.response is None:  # it expired or was cancelled before its turn
            return self.failures.of_error(read_error(None, {"error": line.error}))
        status, body = line.response.status_code, bytes(line.response.body)
        if status != 200:
            return self.failures.of_error(read_response(status, body))
        outcome = read_completion(self.provider, body)
        return structs.replace(outcome, tier="batch") if isinstance(outcome, Reply) else outcome
