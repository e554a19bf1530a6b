"""`compatible:`, a named provider and `doctor` against a real llama.cpp server.

Its model is too small for its verdicts to mean anything.
"""

import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection

import pytest

from drb_async.errors import Cause
from drb_async.judges.tokens import fewest_tokens, most_tokens
from drb_async.judges.wire import Request
from tests.judges.providers.wiring import ASK, connected, send
from tests.llama import prepare

pytestmark = [pytest.mark.llama, pytest.mark.anyio]
JUDGE = "compatible:smollm2"
KEY = "llama-test-key"
CONTEXT = 8192


def is_ready(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError):
        connection.request("GET", "/health")
        with connection.getresponse() as response:
            return response.status == 200
    return False


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    assert prepare.server() and prepare.MODEL.exists(), "run python -m tests.llama.prepare first"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    command = [prepare.server(), "--model", prepare.MODEL, "--alias", "smollm2", "--api-key", KEY]
    command += ["--host", "127.0.0.1", "--port", port, "--ctx-size", CONTEXT, "--parallel", 1, "--temp", 0]
    command += ["--threads", 1]  # more would spin waiting for each other on a busy machine
    with log.open("w") as output, subprocess.Popen(map(str, command), stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_ready(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def pointed_at_it(no_real_service, address, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


async def test_the_converted_model_knows_a_plain_fact():
    assert "Paris" in (await send(JUDGE, Request("What is the capital of France?", 30))).text


async def test_a_reply_obeys_the_schema():
    reply = await send(JUDGE)
    assert (reply.ending, reply.answered_by) == ("complete", "smollm2")
    assert json.loads(reply.text) in ({"verdict": "supported"}, {"verdict": "absent"})


@pytest.mark.parametrize(
    "text", ["The old bridge was rebuilt in stone. ", "这座旧桥后来用石头重建。"], ids=["en", "zh"]
)
async def test_the_output_limit_holds_and_real_counts_lie_within_our_bounds(text):
    request = Request("Tell its story at length.", 3, shared=text * 10)
    first, second = [await send(JUDGE, request) for _ in range(2)]
    assert (first.ending, first.usage.tokens_out) == ("cut", 3)
    assert fewest_tokens(request.shared + request.prompt) <= first.usage.tokens_in <= most_tokens(request)
    assert 0 < second.usage.cached <= second.usage.tokens_in == first.usage.tokens_in


async def test_a_prompt_beyond_the_context_is_too_long():
    failure = await send(JUDGE, Request("river " * (CONTEXT + 100), 10))
    assert (failure.cause, failure.cost) == (Cause.TOO_LONG, 0)


async def test_a_wrong_key_stops_the_run(monkeypatch):
    async with connected(JUDGE) as client:
        assert await client.check() is None
    monkeypatch.setenv("OPENAI_API_KEY", "not-the-key")
    assert (await send(JUDGE, ASK)).cause is Cause.CREDENTIALS


@pytest.fixture
def named(address, monkeypatch, tmp_path):
    """Runs a command on the example, with the server as a provider of drb.toml."""
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-service")
    monkeypatch.setenv("LAB_KEY", KEY)
    entry = f'base_url = "{address}"\nkey_env = "LAB_KEY"\nextra_body = {{ seed = 1, top_k = 1 }}'
    (tmp_path / "drb.toml").write_text(f"[providers.lab]\n{entry}\n")

    def command(name, *words):
        line = [sys.executable, "-m", "drb_async", name, "--example", "--judge", "lab:smollm2", *words]
        return subprocess.run(line, capture_output=True, text=True, timeout=900, cwd=tmp_path)

    return command


def test_doctor_passes_a_named_server_and_finds_a_small_context_and_a_wrong_key(named, monkeypatch):
    done = named("doctor", "--metrics", "fact")
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(f"ok    lab:smollm2, {part}" in done.stdout for part in ("schema: obeyed", "usage"))
    done = named("doctor", "--metrics", "race")
    assert (done.returncode, "a larger context" in done.stdout) == (2, True)
    monkeypatch.setenv("LAB_KEY", "not-the-key")
    done = named("doctor", "--metrics", "fact")
    assert (done.returncode, "Check LAB_KEY" in done.stdout) == (2, True)


def test_the_example_runs_to_verdicts_at_no_cost(named, tmp_path):
    first = named("run", "--out", ".", "--limit", "1", "--metrics", "fact,audit", "--concurrency", "2")
    # Status 4 is a reply that rambled on to its cap, as this model's may on another processor.
    assert first.returncode in (0, 4), first.stderr
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    claims = (tmp_path / "claims.jsonl").read_bytes()
    assert summary["spent_usd"] == 0
    assert "smollm2" in json.dumps(summary["judges"])
    assert any(json.loads(line)["verdict"] for line in claims.splitlines())
