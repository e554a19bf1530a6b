"""What the providers' tests share."""

from contextlib import asynccontextmanager

from drb_async.judges.models import parse_model
from drb_async.judges.providers import provider_of
from drb_async.judges.wire import Request
from drb_async.settings import Settings

SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"type": "string", "enum": ["supported", "absent"]}},
    "required": ["verdict"],
    "additionalProperties": False,
}
ASK = Request("Does the page say that the bridge opened in 1932?", 2000, schema=SCHEMA)


def provider(spec, effort=None, **options):
    settings = Settings(**{"concurrency": 4, "timeout": 30} | options)
    return provider_of(parse_model(spec, effort, "small", settings), settings)


@asynccontextmanager
async def connected(spec, effort=None, **options):
    client = provider(spec, effort, **options).client()
    try:
        yield client
    finally:
        await client.close()


async def send(spec, request=ASK, tier="standard", **options):
    async with connected(spec, **options) as provider:
        return await provider.send(request, tier)


def completion(content="{}", **fields):
    return {"choices": [{"message": {"content": content}, "finish_reason": "stop"}], **fields}
