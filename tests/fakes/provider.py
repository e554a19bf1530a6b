"""A fake of every provider on one loopback socket, which keeps its own bill.

    with FakeProvider() as p:          # or `async with`; either way it serves from its own thread
        p.install(monkeypatch)         # or subprocess.run(..., env=os.environ | p.env)
        p.script("500", "drop", None)  # what happens to the next calls
        ...
        assert p.spent <= cap and not p.rebought

A fault is None, a `Raw` reply, an HTTP status, or one of these names:

    not billed  "throttle", "no_credit", "daily_quota", "wrong_key", "no_model", "too_long", "blocked",
                "bad_request", "flex_full"
    billed      "drop", "hang", "trickle", "html", "garbage", "cut", "refusal", "filtered", "no_usage",
                "error_in_200"

`p.batches` scripts the batch APIs; see `provider_batches`. `p.responses` searches the web.
"""

import asyncio
import math
import time
from collections import Counter, deque
from dataclasses import dataclass, field

import anyio
import msgspec
from aiohttp import web

from tests.fakes.provider_anthropic import AnthropicApi
from tests.fakes.provider_batches import BatchRunner
from tests.fakes.provider_gemini import GeminiApi
from tests.fakes.provider_model import TARIFFS, charge, count_tokens, write
from tests.fakes.provider_openai import OpenAIApi
from tests.fakes.provider_responses import ResponsesApi
from tests.fakes.serving import Server

KEY = "sk-fake-0123456789abcdef"
_SERVICES = ("openai", "openrouter", "gemini", "anthropic", "deepseek", "dashscope")
_BILLED = {
    "drop",
    "hang",
    "trickle",
    "html",
    "garbage",
    "cut",
    "refusal",
    "filtered",
    "no_usage",
    "error_in_200",
}


@dataclass(eq=False)
class Raw:
    """A fault that is sent exactly as given, and not billed."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


class FakeProvider:
    """Its attributes may be changed while it serves."""

    def __init__(self, *, answer=None, fault=None, latency=0, rps=0, limit_headers=True, record=True):
        self.answer = answer  # Call -> text, JSON data, or None for `schema_reply`
        self.fault = fault  # Call -> a fault; asked when the script is empty
        self.latency = latency  # seconds, or Call -> seconds such as `provider_model.realistic(0.02)`
        self.rps = rps  # calls a second, above which it answers 429
        self.limit_headers = limit_headers
        self.retry_after = 1  # seconds in a 429, or None
        self.context = math.inf  # tokens of input
        self.prose = 12  # words in each generated string
        self.record = record  # False keeps `calls` empty, for benchmarks
        self.key = KEY  # None takes any
        self.outage = False  # 503 for everything; `down()` refuses connections instead
        self.credit = math.inf  # micro-dollars of spending after which the account is empty
        self.serves_flex = True  # False serves flex requests at the standard tier
        self.refused_formats = set()  # types of response_format that get a 400
        self.ignores_schemas = False  # it reads only one that stands in the prompt
        self.unlisted_fields = set()  # OpenRouter finds no host for a request with one of these
        self.aliases = {}  # asked for -> the model that answers
        self.tariffs = dict(TARIFFS)

        self.calls = []
        self.count = 0  # of requests, billed or not, batch lines included
        self.bought = Counter()  # by `Call.identity`
        self.totals = Counter()  # tokens_in, cached, cache_write, tokens_out, throttled
        self.spent = 0.0  # micro-dollars
        self.busy_seconds = 0.0
        self.in_flight = self.peak = self.held = 0
        self.batches = BatchRunner(self)
        self.responses = ResponsesApi(self)

        self._script, self._attempts, self._cache = deque(), Counter(), set()
        self._allowance, self._allowance_at = math.inf, time.monotonic()
        self._holds, self._released = None, asyncio.Event()
        app = web.Application(client_max_size=2**28)
        for api in (OpenAIApi(self), GeminiApi(self), AnthropicApi(self), self.responses):
            app.add_routes(api.routes())
        self._server = Server(app)
        self.down, self.up = self._server.down, self._server.up

    def __enter__(self):
        self._server.__enter__()
        return self

    def __exit__(self, *_):
        self._server.__exit__()

    async def __aenter__(self):
        return self.__enter__()

    async def __aexit__(self, *_):
        self.__exit__()

    @property
    def url(self):
        return self._server.url

    @property
    def env(self):
        """All the services with their keys, so OpenAI is the default judge."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/openai/v1",
            "OPENROUTER_BASE_URL": f"{self.url}/openrouter/v1",
            "GOOGLE_GEMINI_BASE_URL": f"{self.url}/gemini",
            "ANTHROPIC_BASE_URL": f"{self.url}/anthropic",
            **{f"{name.upper()}_BASE_URL": f"{self.url}/{name}/v1" for name in ("deepseek", "dashscope")},
            **{f"{name.upper()}_API_KEY": KEY for name in _SERVICES},
        }

    def install(self, monkeypatch):
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

    @property
    def usd(self):
        return self.spent / 1e6

    @property
    def rebought(self):
        """How many billed calls repeated an earlier billed one."""
        return self.bought.total() - len(self.bought)

    def script(self, *faults):
        self._script.extend(faults)

    def hold(self, after=0, when=lambda call: True):
        """Answers `after` more calls, then bills the rest but keeps their replies until `release()`."""
        last = self.count + after
        self._holds = lambda call: call.number > last and when(call)

    def release(self):
        self._holds, self.batches.hold_create = None, False
        released, self._released = self._released, asyncio.Event()
        self._server.loop.call_soon_threadsafe(released.set)

    def wait_until(self, condition, seconds=30):
        """As in `p.wait_until(lambda: p.held == 4)`."""
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"still waiting after {self.count} calls, {self.held} held"
            time.sleep(0.005)

    async def until(self, condition, seconds=30):
        await anyio.to_thread.run_sync(self.wait_until, condition, seconds)

    # The rest is for the APIs' routes.

    def _turned_away(self, request):
        """The fault that any route would answer with."""
        sent = request.headers.get("x-goog-api-key") or request.headers.get("Authorization", "")
        if self.outage:
            return 503
        return "wrong_key" if self.key and sent.removeprefix("Bearer ") != self.key else None

    def guarded(self, api, handler):
        async def route(request):
            fault = self._turned_away(request)
            return self.respond(*api.error(fault)) if fault else await handler(request)

        return route

    async def serve(self, request, call, api):
        call.headers = request.headers
        status, body, entries = self.process(call, api, self._turned_away(request) or self._throttled())
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            if call.tokens_in:
                await self._work(call)
                self._cache.update(entries)  # only a finished call warms the cache
        finally:
            self.in_flight -= 1
        if isinstance(call.fault, Raw):
            return self.respond(status, body, call.fault.headers)
        return await self.deliver(request, call.fault, self.respond(status, body, self._headers(api, status)))

    def process(self, call, api, fault=None):
        """Bills on arrival, as a service bills a call whose client has gone."""
        self.count += 1
        self._attempts[call.identity] += 1
        call.number, call.attempt = self.count, self._attempts[call.identity]
        call.model = self.aliases.get(call.model, call.model)
        fault = fault or api.objection(call) or self._objection(call) or self._scripted(call)
        call.fault = int(fault) if isinstance(fault, str) and fault.isdigit() else fault
        if self.record:
            self.calls.append(call)
        if isinstance(call.fault, Raw):
            return call.fault.status, call.fault.body, ()
        if call.fault and call.fault not in _BILLED:
            return *api.error(call.fault), ()
        entries = self._bill(call)
        return 200, api.reply(call), entries

    def respond(self, status, body, headers=None):
        if isinstance(body, bytes):
            return web.Response(status=status, body=body, headers=headers, content_type="text/html")
        encoded = msgspec.json.encode(body)
        return web.Response(status=status, body=encoded, headers=headers, content_type="application/json")

    async def deliver(self, request, fault, response):
        if fault == "drop" and request.transport:
            request.transport.abort()
        if fault == "html":
            return self.respond(200, b"<html><h1>Sign in to the guest network</h1></html>")
        if fault == "trickle":
            response = web.StreamResponse(headers={"Content-Type": "application/json"})
            await response.prepare(request)
            while request.transport and not request.transport.is_closing():
                await response.write(b" ")
                await asyncio.sleep(0.02)
        return response

    async def wait_for_release(self):
        released = self._released
        self.held += 1
        try:
            await released.wait()
        finally:
            self.held -= 1

    async def _work(self, call):
        if seconds := self.latency(call) if callable(self.latency) else self.latency:
            self.busy_seconds += seconds
            await asyncio.sleep(seconds)
        if call.fault == "hang" or (self._holds and self._holds(call)):
            await self.wait_for_release()

    def _objection(self, call):
        if call.model not in self.tariffs:
            return "no_model"
        if self.spent >= self.credit:
            return "no_credit"
        too_long = self.context < math.inf and count_tokens(call.system + call.prompt) > self.context
        return "too_long" if too_long else None

    def _scripted(self, call):
        return self._script.popleft() if self._script else self.fault and self.fault(call)

    def _throttled(self):
        if not self.rps:
            return None
        now = time.monotonic()
        self._allowance = min(max(1, self.rps), self._allowance + (now - self._allowance_at) * self.rps)
        self._allowance_at = now
        if self._allowance < 1:
            self.totals["throttled"] += 1
            return "throttle"
        self._allowance -= 1
        return None

    def _headers(self, api, status):
        headers = {}
        if self.limit_headers and isinstance(api, OpenAIApi):  # Gemini says these in the body
            if self.rps:
                headers["x-ratelimit-limit-requests"] = str(round(self.rps * 60))
            if status == 429 and self.retry_after:
                headers["Retry-After"] = str(self.retry_after)
        return headers

    def _bill(self, call):
        if call.tier == "flex" and not self.serves_flex:
            call.tier = "standard"
        write(call, self.answer(call) if self.answer else None, self.prose)
        entries = charge(call, self.tariffs[call.model], self._cache)
        self.spent += call.cost
        self.bought[call.identity] += 1
        for name in ("tokens_in", "cached", "cache_write", "tokens_out"):
            self.totals[name] += getattr(call, name)
        return entries
