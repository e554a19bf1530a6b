"""The user's own server or gateway: llama.cpp, vLLM, Ollama, Azure and their like."""

from collections.abc import Mapping
from ipaddress import ip_address
from typing import ClassVar
from urllib.parse import urlsplit

from drb_async.errors import Cause
from drb_async.judges.makers import is_only_sold
from drb_async.judges.providers.openai import ChatProvider, OpenAI
from drb_async.judges.providers.provider import ErrorKind
from drb_async.judges.tokens import estimate_tokens, fewest_tokens
from drb_async.judges.wire import Failure, Reply, Request
from drb_async.records.scores import Model
from drb_async.settings import Settings


class Compatible(ChatProvider):
    title = "your server"
    key_variable, url_variable = OpenAI.key_variable, OpenAI.url_variable
    may_ignore_schemas = True
    wording: ClassVar[Mapping[ErrorKind, str]] = {
        "too_long": r"exceed_context_size_error|context (length|window|size)|maximum model length",
        "refused": r"responsibleaipolicyviolation",
    }

    def spelled(self) -> str:
        """A server may name a model by its file's path."""
        return self.model.name if self.model.name.isprintable() else super().spelled()

    def require_key(self) -> None:
        """The server may need none."""
        self.url()
        self.key()

    def is_free(self) -> bool:
        host = urlsplit(self.url()).hostname or ""
        try:
            at_home = not ip_address(host).is_global
        except ValueError:
            at_home = "." not in host or host.endswith((".localhost", ".local", ".internal", ".lan"))
        return at_home and not is_only_sold(self.model.name)

    def vetted(self, request: Request, reply: Reply, raw: bytes) -> Reply | Failure:
        """Ollama drops what does not fit its window and answers anyway. Only its count shows that."""
        if reply.usage is None:
            return reply
        text, read = request.system + request.shared + request.prompt, reply.usage.tokens_in
        # It fills the window, or half of it, to within a few tokens; windows are multiples of 1,024.
        full = read > 1000 and (read + 4) % 1024 <= 8 and estimate_tokens(text) > 0.8 * read
        if not (full and b'"fp_ollama"' in raw) and read >= fewest_tokens(text):
            return reply
        detail = (
            f"{self.model} read only {read:,} tokens of a prompt of about {estimate_tokens(text):,}.\n"
            "Give the server a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
        )
        return Failure(Cause.TOO_LONG, detail, cost=None, final=True)


class Named(Compatible):
    """An entry of drb.toml. It is sent no key but the one that the entry names."""

    takes_entry = True

    def __init__(self, model: Model, settings: Settings) -> None:
        self.key_variable = f"key_env of [providers.{model.provider}]"
        self.url_variable = f"base_url of [providers.{model.provider}]"
        super().__init__(model, settings)

    def key(self) -> str | None:
        return super().key() if self.entry.key_env else None

    def require_key(self) -> None:
        (ChatProvider if self.entry.key_env else Compatible).require_key(self)


PROVIDER = Compatible
