"""Reads an error in any service's shape, and sorts it: wait, shorten, fail this item, or stop the run."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

import aiohttp
from msgspec import Struct, structs

from drb_async.errors import Cause
from drb_async.judges.providers import PROVIDERS
from drb_async.judges.providers.decoding import decode, duration, from_headers, positive
from drb_async.judges.providers.provider import ErrorKind, Provider
from drb_async.judges.wire import Failure
from drb_async.keys import quoted
from drb_async.records.calls import RateLimits, Signal

T = TypeVar("T")
CHECK_SECONDS = 30
CLOCK_SLACK = 86_400  # seconds. A clock set to the wrong zone must not hide a batch that was paid for.
_NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
)
# Gemini's batch lines carry gRPC's codes where a call would have had an HTTP status.
_GRPC = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 11: 400, 16: 401}
_WORDING = {
    kind: re.compile("|".join(one.wording[kind] for one in PROVIDERS.values() if kind in one.wording))
    for kind in get_args(ErrorKind)
}
# The output limit differs from item to item, and grows after a reply that was cut off.
_HIGH_LIMIT = re.compile(r"max_?(completion_|output_?)?tokens.{0,60}(too large|maximum|range|less than)")


class ErrorBody(Struct, frozen=True):
    status: int
    message: str
    # every code, type, reason and quota=value in the body, in lower case
    labels: frozenset[str] = frozenset()
    parameter: str = ""
    limits: RateLimits = RateLimits()
    from_api: bool = True  # False for a page from a proxy or some other server on the way

    def says(self, what: ErrorKind | re.Pattern[str]) -> bool:
        """Told by a label or, since wording varies by service, by the message of a 4xx."""
        pattern = _WORDING[what] if isinstance(what, str) else what
        # Validation errors go on to echo the prompt, whose words must not stop a run.
        start = re.split(r"""['"]input['"]:""", self.message[:400].lower())[0]
        return any(map(pattern.search, [*self.labels, start if self.status < 500 else ""]))


class Failures:
    """One provider's failures, in words that name it and its variables."""

    def __init__(self, provider: Provider) -> None:
        self._provider, self._model = provider, provider.model

    def of_error(self, error: ErrorBody) -> Failure:
        cause, signal, way_out = self._sort(error)
        final = cause in (Cause.PROVIDER, Cause.REFUSED, Cause.TOO_LONG) and signal is Signal.ANSWERED
        detail = f"{self._model} answered {error.status}: {quoted(error.message) or 'no reason given'}"
        # A gateway that tired of waiting had passed the call on, so it is a timeout like our own.
        cost = None if error.status in (504, 524) else 0
        failure = Failure(cause, f"{detail}\n{way_out}".strip(), signal, cost, final, error.limits)
        if error.status not in (400, 422) or cause in (Cause.CREDIT, Cause.REFUSED):
            return failure
        if error.says("cut_off"):  # the model has worked, so it may be billed
            return Failure(Cause.GARBAGE, detail, cost=None, about="output_limit")
        of_format = error.parameter.startswith("response_format") or (
            error.says("bad_format") and not error.parameter.startswith("messages")
        )
        return structs.replace(failure, about="reply_format") if of_format else failure

    def of_exception(self, error: BaseException) -> Failure:
        """The SDKs call a dropped connection a connect timeout, so only aiohttp's own error is trusted."""
        chain = list(_causes(error))
        if unsent := next((e for e in chain if isinstance(e, _NEVER_SENT)), None):
            way_out = f"Check the network and {self._provider.url_variable}."
            detail = f"{self._model} cannot be reached: {quoted(str(unsent))}\n{way_out}"
            return Failure(Cause.PROVIDER, detail, Signal.UNREACHABLE)
        if isinstance(error, TimeoutError):
            detail = f"{self._model} gave no answer in {self._provider.settings.timeout:g} seconds."
        else:
            detail = f"{self._model} broke off: {quoted(str(chain[-1])) or type(chain[-1]).__name__}"
        return Failure(Cause.PROVIDER, detail, Signal.FAILED, cost=None)

    def unreadable(self, body: bytes | str) -> Failure:
        text = body if isinstance(body, str) else body.decode(errors="replace")
        detail = f"{self._model} sent something other than its API's reply: {quoted(text) or 'nothing'}"
        return Failure(Cause.PROVIDER, detail, Signal.FAILED, cost=None)

    def of_check(self, error: ErrorBody | Failure) -> Failure | None:
        """Only what proves that calls would fail: gateways lack the route, and narrow keys may not use it."""
        if isinstance(error, Failure):
            return error if error.signal is Signal.UNREACHABLE else None
        bad_key = error.status == 401 or error.says("bad_key") or "permission_denied" in error.labels
        bad_model = error.says("bad_model") or self._provider.unknown_model_label in error.labels
        if (bad_key or bad_model) and "missing scopes" not in error.message.lower():
            return self.of_error(error)
        return None

    def of_batch_call(self, error: ErrorBody | Failure, *, creates: bool = False) -> Failure:
        """`final` gives up a paid batch, so it takes the API's own word that there is none."""
        if isinstance(error, ErrorBody) and error.status == 404 and error.from_api and not creates:
            detail = f"{self._model} has no such batch or file for this key: {quoted(error.message)}"
            return Failure(Cause.PROVIDER, detail, final=True)
        failure = error if isinstance(error, Failure) else self.of_error(error)
        may_exist = creates and failure.signal is Signal.FAILED  # after a 5xx too
        return structs.replace(failure, cost=None if may_exist else 0, final=False)

    def lines(self, content: bytes, shape: type[T]) -> Iterator[T | Failure]:
        """Every line of a batch's results that can be read, then one `Failure` if some could not."""
        if not content.lstrip().startswith(b"{"):  # a proxy's page, or nothing: the file may yet come
            yield self.unreadable(content)
            return
        broken = None
        for line in filter(bytes.strip, content.split(b"\n")):
            if (value := decode(line, shape)) is None:
                broken = broken or line
            else:
                yield value
        if broken:
            yield structs.replace(self.unreadable(broken), final=True)

    def _sort(self, error: ErrorBody) -> tuple[Cause, Signal, str]:
        status, again = error.status, "then run the same command again."
        if error.says("busy"):
            return Cause.PROVIDER, Signal.THROTTLED, ""
        for applies, cause, way_out in (
            (error.says("daily_quota"), Cause.CREDIT, f"Wait for the daily quota or raise it, {again}"),
            (
                status == 402 or error.says("no_credit"),
                Cause.CREDIT,
                f"Add credit or raise the limit, {again}",
            ),
            (
                status == 401 or error.says("bad_key"),
                Cause.CREDENTIALS,
                f"Check {self._provider.key_variable}.",
            ),
            (status == 413 or error.says("too_long"), Cause.TOO_LONG, ""),
            (error.says("refused"), Cause.REFUSED, ""),
        ):
            if applies:
                return cause, Signal.ANSWERED, way_out
        if status == 429 or "rate_limit_exceeded" in error.labels:
            return Cause.PROVIDER, Signal.THROTTLED, ""
        if remedy := self._misconfigured(error):
            return Cause.CREDENTIALS, Signal.ANSWERED, remedy
        passing = status >= 500 or status in (408, 409, 421, 425, 499)
        return Cause.PROVIDER, Signal.FAILED if passing else Signal.ANSWERED, ""

    def _misconfigured(self, error: ErrorBody) -> str | None:
        """The way out, when every call would fail alike."""
        status, provider = error.status, self._provider
        if status < 400 or status in (405, 407) or (status == 404 and not error.from_api):
            return f"Check {provider.url_variable} and any proxy: this is not the API's address."
        if advice := provider.advice(error.message):
            return advice
        if status == 404 or error.says("bad_model"):
            return f"Check the model's name, and that {provider.key_variable} may use it."
        # A firewall's own 403 page is usually about one prompt's text.
        if status == 403 and error.from_api:
            return f"Check that {provider.key_variable} may use this model from here."
        about_the_item = error.parameter.startswith(("messages", "input")) or error.says(_HIGH_LIMIT)
        if status in (400, 422) and not about_the_item and (error.parameter or error.says("bad_setting")):
            return "The model does not take this request. Choose another model, effort or --tier."
        return None


def read_response(status: int, body: bytes, headers: Mapping[str, str] | None = None) -> ErrorBody:
    return read_error(status, decode(body, object) or body.decode(errors="replace"), headers)


def read_error(status: int | None, body: object, headers: Mapping[str, str] | None = None) -> ErrorBody:
    """`body` is decoded JSON, or text. With no `status`, the body's own code stands for it."""
    outer = _object(body[0] if isinstance(body, list) and body else body)
    error = _object(outer.get("error")) or outer
    metadata = _object(error.get("metadata"))
    details = _objects(error.get("details"))
    quotas = [quota for detail in details for quota in _objects(detail.get("violations"))]

    said = error.get("message") or outer.get("error") or outer.get("detail") or body or ""
    # OpenRouter says "Provider returned error", and keeps the cause beside it.
    message = f"{said} {metadata.get('raw') or ''}".strip()
    sources = (error, metadata, _object(error.get("innererror")), *details)
    fields = ("code", "type", "status", "error_type", "reason")
    labels = {str(source[field]).lower() for source in sources for field in fields if source.get(field)}
    if metadata.get("reasons"):
        labels.add("moderation")
    labels |= {f"{quota.get('quotaId')}={quota.get('quotaValue')}".lower() for quota in quotas}

    stated = from_headers(headers or {})
    limits = RateLimits(
        stated.requests_per_minute or _per_minute(quotas, "Requests"),
        stated.tokens_per_minute or _per_minute(quotas, "Tokens"),
        stated.retry_after or _delay(details, message),
    )
    status = status or _status(error.get("code"))
    return ErrorBody(status, message, frozenset(labels), str(error.get("param") or ""), limits, bool(outer))


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [_object(item) for item in value] if isinstance(value, list) else []


def _status(code: object) -> int:
    if not isinstance(code, int):
        return 500
    return code if 400 <= code < 600 else _GRPC.get(code, 500)


def _per_minute(quotas: list[dict[str, Any]], kind: str) -> float | None:
    values = (q.get("quotaValue") for q in quotas if re.search(f"{kind}.*PerMinute", str(q.get("quotaId"))))
    return min(filter(None, (positive(str(value)) for value in values)), default=None)


def _delay(details: list[dict[str, Any]], message: str) -> float | None:
    delays = [str(detail["retryDelay"]) for detail in details if "retryDelay" in detail]
    delays += re.findall(r"(?:try again|retry) in ([\d.hms]+)", message)
    return next(filter(None, map(duration, delays)), None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
