"""The fake provider's batches, as `provider.batches`."""

import math
import time
from collections import deque
from dataclasses import dataclass, field

import msgspec


@dataclass
class Batch:
    id: str
    label: object  # OpenAI's metadata or Gemini's display name
    api: object = field(repr=False)
    lines: list = field(repr=False)  # (id, Call)
    created: float = field(default_factory=time.time)
    polls: int = 0
    ending: str | None = None
    results: list = field(default_factory=list, repr=False)  # (id, HTTP status, body); None for not run


class BatchRunner:
    """A batch runs, and is billed, when it ends. Its lines meet `fault` and `script` as calls do."""

    def __init__(self, provider):
        self.made = []
        self.files = {}
        self.polls = 0  # how often a batch says that it is still running; math.inf until `finish()`
        # For the next batches: "completed", "expired" or "cancelled" (half the lines run), "failed" or
        # "queue_full" (none does).
        self.endings = deque()
        # For the next creations: a fault that makes no batch, or "drop", "html" or "late_500", which do.
        self.create_faults = deque()
        self.hold_create = False  # makes the batch, but keeps the reply until `provider.release()`
        self.queue_size = math.inf  # the most lines that Gemini takes in one batch
        self.files_host = ""  # where Gemini's downloads lead, if to another server
        self.page_size = math.inf
        self._provider = provider

    def finish(self):
        """Ends every batch, as the night would."""
        self.polls = 0

    def store(self, content):
        name = f"file-{len(self.files)}"
        self.files[name] = content
        return name

    def read(self, file):
        return [msgspec.json.decode(line) for line in self.files[file].splitlines()]

    async def create(self, request, api, label, lines):
        provider = self._provider
        fault = self.create_faults.popleft() if self.create_faults else None
        if fault not in (None, "drop", "html", "late_500"):
            return provider.respond(*api.error(fault))
        batch = Batch(f"batch-{len(self.made)}", label, api, lines)
        self.made.append(batch)
        described = api.describe(batch)
        self._advance(batch)  # so that a batch nobody asks about is on the bill too
        if self.hold_create:
            await provider.wait_for_release()
        if fault == "late_500":
            return provider.respond(*api.error(500))
        return await provider.deliver(request, fault, provider.respond(200, described))

    def poll(self, id):
        if batch := next((batch for batch in self.made if batch.id == id), None):
            self._advance(batch)
            batch.polls += 1
        return batch

    def page(self, api, after, size):
        """Newest first, and whether more follow."""
        batches = [batch for batch in reversed(self.made) if batch.api is api]
        start = next((at + 1 for at, batch in enumerate(batches) if batch.id == after), 0)
        end = start + min(int(size), self.page_size)
        return batches[start:end], end < len(batches)

    def _advance(self, batch):
        if batch.ending or batch.polls < self.polls:
            return
        batch.ending = self.endings.popleft() if self.endings else "completed"
        run = int(len(batch.lines) * batch.api.share_run.get(batch.ending, 0))
        batch.results = [(id, *self._provider.process(call, batch.api)[:2]) for id, call in batch.lines[:run]]
        batch.results += [(id, None, None) for id, _ in batch.lines[run:]]
        batch.results.reverse()  # no service promises an order
