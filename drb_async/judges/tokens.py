"""Token counts without a tokenizer, whose vocabulary would be a download and fit one maker only."""

import msgspec

from drb_async.judges.wire import Request
from drb_async.records.scores import Effort, Model

MOST_OUTPUT = 64_000  # the highest output limit that is tried
OUTSIZED = 300_000  # bytes of a prompt or characters of a report: several times the longest usual one
_CACHE_STEP = 2_048  # tokens; what lies past a prefix's last whole step is paid in full
_FRAMING = 300  # role markers, and the words in which a provider presents the schema
# Tokens of thought, as (expected, allowed). The first are assumed. A model may think with no effort sent.
_REASONING: dict[Effort | None, tuple[int, int]] = {
    None: (0, 2_000),
    "none": (0, 0),
    "minimal": (50, 500),
    "low": (200, 2_000),
    "medium": (1_500, 6_000),
    "high": (4_000, 16_000),
    "xhigh": (10_000, 32_000),
    "max": (20_000, 48_000),
}


def expected_reasoning(model: Model) -> int:
    return _REASONING[model.effort][0]


def output_limit(model: Model, reply_tokens: int) -> int:
    """It is reserved in full, so it starts modest. A cut-off reply is asked for with twice as much."""
    return _REASONING[model.effort][1] + reply_tokens


def estimate_tokens(text: str) -> int:
    """The average case: four characters of English, or 1.25 of Chinese. Never use it for a cap."""
    wide = _wide_characters(text)
    return (5 * (len(text) - wide) + 16 * wide + 19) // 20


def cacheable(prefix_tokens: int) -> int:
    return prefix_tokens // _CACHE_STEP * _CACHE_STEP


def most_tokens(request: Request) -> int:
    """A bound on a request's input: a token covers at least one byte."""
    schema = len(msgspec.json.encode(request.schema)) if request.schema else 0
    return _bytes(request.system) + _bytes(request.shared) + _bytes(request.prompt) + schema + _FRAMING


def fewest_tokens(text: str) -> int:
    """Fewer than any tokenizer needs: none joins words, or averages three Chinese characters."""
    return min(len(text.split()) + _wide_characters(text) // 3, estimate_tokens(text) * 2 // 3)


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def _wide_characters(text: str) -> int:
    return (_bytes(text) - len(text)) // 2
