"""Who made a model, as far as its name says, whoever serves it."""

import re

# As OpenRouter spells them.
_MAKERS = {
    "openai": r"gpt|chatgpt|o\d",
    "google": r"gemini|gemma",
    "anthropic": r"claude",
    "meta-llama": r"(meta-)?llama",
    "qwen": r"qwen|qwq",
    "deepseek": r"deepseek",
    "mistralai": r"m[ia]\w*stral|mixtral",
    "x-ai": r"grok",
    "moonshotai": r"kimi",
    "z-ai": r"glm",
    "perplexity": r"sonar",
}
_ONLY_SOLD = re.compile(
    r"(.*[/.:])?(gpt-[3-9]|chatgpt-|o[1-9](-|$)|gemini-|claude-|grok-[3-9])", re.IGNORECASE
)


def maker(name: str) -> str:
    """Empty when the name does not say."""
    vendor, _, name = name.lower().rpartition("/")
    known = (maker for maker, pattern in _MAKERS.items() if re.match(pattern, name))
    return next(known, vendor if vendor in _MAKERS else "")


def makers_named(agent: str) -> set[str]:
    """Those that an agent's name hints at, as in "openai-dr" and "langchain-odr-gpt-4.1"."""
    words = re.findall(r"[a-z0-9]+", agent.lower())
    return {word if word in _MAKERS else maker(word) for word in words} - {""}


def is_only_sold(name: str) -> bool:
    """Nobody runs such a model at home, so a local address that serves one is a gateway to a bill."""
    return bool(_ONLY_SOLD.match(name))
