import pytest

from drb_async.errors import Cause
from drb_async.judges.wire import Reply, Request
from tests.fakes.provider import Raw
from tests.judges.providers.wiring import ASK, completion, connected, send

pytestmark = pytest.mark.anyio
TINY = "compatible:tiny"


async def test_an_own_server_needs_no_key_and_gets_only_what_all_servers_know(fake, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    fake.key = None
    assert (await send(TINY, Request("B", 50, shared="A"))).ending == "complete"
    assert fake.calls[0].body == {
        "model": "tiny",
        "messages": [{"role": "user", "content": "AB"}],
        "max_tokens": 50,
    }


async def test_a_server_that_wants_the_caps_new_name_gets_it_on_the_next_try(fake):
    error = {"param": "max_tokens", "message": "Unsupported parameter. Use 'max_completion_tokens'."}
    fake.fault = lambda call: Raw(400, {"error": error}) if "max_tokens" in call.body else None
    async with connected(TINY) as client:
        first, second = [await client.send(ASK, "standard") for _ in range(2)]
    assert (first.cause, first.final, first.cost) == (Cause.PROVIDER, False, 0)
    assert (second.ending, fake.calls[1].max_output) == ("complete", ASK.max_output)


async def test_each_servers_dialect_of_errors_is_understood(fake):
    echoed = "1 validation error: {'type': 'string_type', 'input': 'credits are depleted; API key not valid'}"
    cases = [
        (400, {"error": {"code": 400, "type": "exceed_context_size_error"}}, Cause.TOO_LONG),
        (400, {"object": "error", "message": "The maximum context length is 4096 tokens."}, Cause.TOO_LONG),
        (400, {"error": {"innererror": {"code": "ResponsibleAIPolicyViolation"}}}, Cause.REFUSED),
        (404, {"error": "model 'tiny' not found"}, Cause.CREDENTIALS),
        (503, {"error": {"message": "Loading model"}}, Cause.PROVIDER),
        (400, {"message": echoed}, Cause.PROVIDER),
    ]
    fake.script(*(Raw(status, body) for status, body, _ in cases))
    async with connected(TINY) as client:
        assert [(await client.send(ASK, "standard")).cause for _ in cases] == [case[2] for case in cases]


@pytest.mark.parametrize(
    ("prompt", "read", "server", "whole"),
    [
        ("river " * 9000, 4096, None, False),
        ("河流" * 9000, 4096, None, False),
        ("river " * 3300, 4096, "fp_ollama", False),
        ("river " * 3300, 2050, "fp_ollama", False),
        ("river " * 3300, 3330, "fp_ollama", True),
        ("river " * 3300, 4096, None, True),
        ("河流" * 9000, 9000, None, True),
        ("-" * 40_000, 700, None, True),
    ],
    ids=range(8),
)
async def test_a_prompt_that_the_server_cut_gives_no_reply(fake, prompt, read, server, whole):
    usage = {"prompt_tokens": read, "completion_tokens": 5}
    fake.script(Raw(200, completion(usage=usage, system_fingerprint=server)))
    outcome = await send(TINY, Request(prompt, 50))
    assert isinstance(outcome, Reply) if whole else outcome.cause is Cause.TOO_LONG


async def test_thoughts_are_not_part_of_the_answer_but_are_counted(fake):
    usage = {"prompt_tokens": 40, "completion_tokens": 5, "total_tokens": 345}
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "{}"}]
    contents = ['<think>Perhaps {"verdict": "absent"}</think>\n{}', parts]
    fake.script(*(Raw(200, completion(content, usage=usage)) for content in contents))
    replies = [await send(TINY) for _ in contents]
    assert [(reply.text, reply.usage.tokens_out) for reply in replies] == [("{}", 305)] * 2
