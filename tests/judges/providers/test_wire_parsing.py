"""Whatever a service sends, reading it raises nothing and shows no key."""

import json
import math
import time
from email.utils import formatdate

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.errors import UsageError
from drb_async.judges.providers.decoding import decode, from_headers
from drb_async.judges.providers.failures import Failures, read_response
from drb_async.judges.providers.gemini.client import read_generated
from drb_async.judges.providers.openai.chat import read_completion
from drb_async.judges.wire import Failure, Reply
from drb_async.keys import key, without_keys
from tests.judges.providers.wiring import provider

PROVIDER = provider("openrouter:openai/gpt-5.5")
FIELDS = """error message code type metadata details violations quotaId quotaValue retryDelay raw param
choices content finish_reason usage prompt_tokens completion_tokens cost candidates parts text usageMetadata
"""
SURROGATES = st.text(st.sampled_from('\ud83d\ude00\\ud8a"'))
BODIES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | SURROGATES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner),
    max_leaves=12,
)


@given(BODIES)
def test_any_json_becomes_a_record_that_can_be_stored(data):
    body = json.dumps(data).encode()
    error = Failures(PROVIDER).of_error(read_response(400, body))
    for outcome in (error, read_completion(PROVIDER, body), read_generated(PROVIDER, body)):
        assert msgspec.json.decode(msgspec.json.encode(outcome), type=Reply | Failure) == outcome


@given(SURROGATES)
def test_only_lone_surrogates_are_replaced(text):
    expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert decode(json.dumps(text), str) == expected


@given(st.text() | st.sampled_from(["-1", "0", "nan", "inf", "1e999", "Fri, 99 Dec 9999 99:99:99 GMT"]))
def test_a_stated_limit_is_a_positive_number_or_nothing(value):
    limits = from_headers(dict.fromkeys(["retry-after", "x-ratelimit-limit-tokens"], value))
    assert all(number is None or 0 < number < math.inf for number in msgspec.structs.astuple(limits))


def test_retry_after_is_read_in_each_of_its_forms():
    forms = [{"Retry-After": "30"}, {"retry-after-ms": "30000", "retry-after": "99"}]
    forms.append({"Retry-After": formatdate(time.time() + 30, usegmt=True)})
    assert [from_headers(form).retry_after for form in forms] == pytest.approx([30] * 3, abs=5)


def test_keys_are_blanked_in_every_form_that_an_echo_takes(monkeypatch):
    monkeypatch.setenv("JINA_API_KEY", "'jina_ab+cd/0123'\n")
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    text = (
        "Bearer jina_ab+cd/0123, ?k=jina_ab%2Bcd%2F0123, sk-proj-ab****wxyz, http://me:pw@host/sk-hynix, text"
    )
    assert without_keys(text) == "Bearer [key], ?k=[key], [key], http://[key]@host/sk-hynix, text"


@pytest.mark.parametrize("value", ["sk-secret\nsecond-line", "Bearer sk-secret", "sk-secret…"])
def test_a_mangled_key_is_refused_without_being_shown(monkeypatch, value):
    monkeypatch.setenv("OPENAI_API_KEY", value)
    with pytest.raises(UsageError, match="OPENAI_API_KEY") as refusal:
        key("OPENAI_API_KEY")
    assert "secret" not in str(refusal.value) + without_keys(repr(value))
