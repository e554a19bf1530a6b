import json
from pathlib import Path

import pyarrow.parquet
import pytest
from google.genai import types as google
from hypothesis import given, settings
from hypothesis import strategies as st

from drb_async.errors import UsageError
from drb_async.reports import logs
from drb_async.reports.files import Fields, read_report, read_reports, reports_from_memory
from drb_async.reports.sources import read_claims

URL = "https://example.org/tide"
FIRST, CITED, LAST = "潮汐很高 🌊.\r\n\r\n", "The tide reaches six metres.", " Crabs hide under stones."
TEXT = FIRST + CITED + LAST
POINTS = {"start_index": len(FIRST), "end_index": len(FIRST + CITED)}
BYTES = {"start_index": len(FIRST.encode()), "end_index": len((FIRST + CITED).encode())}
MARKED = TEXT.replace("metres.", "metres.[2]")
LISTED = ["https://example.org/other", URL]


def chat(content, **more):
    message = {"role": "assistant", "content": content, **more}
    return {"id": "chatcmpl-1", "object": "chat.completion", "choices": [{"message": message}]}


def said(*content):
    return {"type": "message", "role": "assistant", "content": list(content)}


OUTPUT_TEXT = {"type": "output_text", "text": TEXT, "annotations": [{"url": URL, **POINTS}]}
RESPONSE = {
    "id": "resp_1",
    "object": "response",
    "status": "completed",
    "instructions": "Write a long report with sources.",
    "output": [{"type": "reasoning", "summary": [{"text": "Let me think."}]}, said(OUTPUT_TEXT)],
}
MESSAGE = said(
    {"type": "text", "text": "I will search."},
    {"type": "server_tool_use"},
    {"type": "text", "text": FIRST},
    {"type": "text", "text": CITED, "citations": [{"url": URL, "cited_text": "six metres"}]},
    {"type": "text", "text": LAST, "citations": None},
) | {"id": "msg_1"}
GROUNDED = google.GenerateContentResponse.model_validate(
    {
        "candidates": [
            {
                "content": {"parts": [{"text": "Let me think.", "thought": True}, {"text": TEXT}]},
                "grounding_metadata": {
                    "grounding_chunks": [{"web": {"uri": url}} for url in LISTED],
                    "grounding_supports": [
                        {"segment": {"part_index": 1, **BYTES}, "grounding_chunk_indices": [1]}
                    ],
                },
            }
        ]
    }
)
GROUNDING = {
    "groundingChunks": [{"web": {"uri": URL}}],
    "groundingSupports": [{"segment": BYTES, "groundingChunkIndices": [0]}],
}
LOG = {
    "status": "success",
    "eval": {"task": "research"},
    "samples": [
        {
            "id": 3,
            "epoch": epoch,
            "input": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "How high?"}],
            "output": chat(
                [
                    {
                        "type": "text",
                        "text": "attachment://a1",
                        "citations": [{"url": URL, "cited_text": list(POINTS.values())}],
                    }
                ]
            ),
            "attachments": {"a1": TEXT},
        }
        for epoch in (1, 2)
    ],
}
SAVED = {
    "responses": RESPONSE,
    "chat": chat(TEXT, annotations=[{"type": "url_citation", "url_citation": {"url": URL, **POINTS}}]),
    "chat with unplaced annotations": chat(
        MARKED, annotations=[{"url_citation": {"url": u}} for u in LISTED]
    ),
    "perplexity": chat(f"<think>Let me think [1].</think>\n{MARKED}") | {"citations": LISTED},
    "perplexity results": chat(MARKED) | {"search_results": [{"url": url} for url in LISTED]},
    "anthropic": MESSAGE,
    "gemini from the SDK": GROUNDED.model_dump(mode="json"),
    "gemini from the wire": GROUNDED.model_dump(mode="json", by_alias=True, exclude_none=True),
    "gemini interaction": {
        "id": "v1_x",
        "steps": [
            {
                "type": "model_output",
                "content": [{"type": "text", "text": TEXT, "annotations": [{"url": URL, **BYTES}]}],
            }
        ],
    },
    "xai": {
        "outputs": [{"message": {"content": TEXT, "citations": [{"webCitation": {"url": URL}, **POINTS}]}}]
    },
    "a batch's row": {"id": "batch_req_1", "custom_id": "3", "response": {"body": RESPONSE}, "error": None},
    "another batch's row": {"custom_id": "3", "result": {"type": "succeeded", "message": MESSAGE}},
    "in a field": {"id": 3, "prompt": "How high?", "response": RESPONSE},
    "in a field of any name": {"id": 3, "prompt": "How high?", "raw": RESPONSE},
    "in a cell": {"id": 3, "prompt": "How high?", "response": json.dumps(RESPONSE)},
    "offsets as text": chat(TEXT, annotations=[{"url": URL, **{k: f"{v}.0" for k, v in POINTS.items()}}]),
    "beside its text": {"id": 3, "prompt": "How high?", "article": TEXT, "raw": RESPONSE},
    "an assistant's": said(
        {"type": "text", "text": {"value": TEXT, "annotations": [{"url": URL, **POINTS}]}}
    ),
    "a stream": [
        {"candidates": [{"content": {"parts": [{"text": FIRST}]}}]},
        {
            "candidates": [
                {
                    "content": {"parts": [{"text": CITED + LAST}]},
                    "groundingMetadata": GROUNDING,
                    "finishReason": "STOP",
                }
            ]
        },
    ],
    "litellm": chat(TEXT) | {"vertex_ai_grounding_metadata": [GROUNDING]},
    "langchain": [{"type": "ai", "content": TEXT, "response_metadata": {"grounding_metadata": GROUNDING}}],
    "langchain's list": [{"type": "ai", "content": MARKED, "additional_kwargs": {"citations": LISTED}}],
    "grounding beside the text": {"id": 3, "article": TEXT, "grounding_metadata": GROUNDING},
    "sources with offsets": {"id": 3, "article": TEXT, "sources": [{"url": URL, **POINTS}]},
    "a conversation": [{"role": "user", "content": "How high?"}, MESSAGE],
    "annotations beside the text": {"id": 3, "article": TEXT, "citations": [{"url": URL, **POINTS}]},
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(value, name="a.json"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps(value, indent=1))
    return Path(name)


def cited(report):
    return [(claim.text, claim.url) for claim in read_claims(report).claims if not claim.inherited]


@pytest.mark.parametrize("kind", SAVED)
def test_a_saved_reply_cites_the_sentence_that_its_service_marked(kind):
    report = read_report(save(SAVED[kind]))
    assert cited(report) == [(CITED, URL)]
    assert report.article.startswith("潮汐") and report.article.endswith(LAST)


def test_a_reply_takes_its_id_from_the_user_and_not_from_the_service():
    save(RESPONSE, "mine/tides.json")
    save(MESSAGE, "mine/7.json")
    save(SAVED["a batch's row"], "batch.json")
    found = read_reports([Path("mine"), Path("batch.json")], Fields())
    assert [(r.agent, r.id) for r in found] == [("batch", "3"), ("mine", "7"), ("mine", "tides")]


@pytest.mark.parametrize(
    "reply",
    [
        RESPONSE | {"status": "in_progress"},
        {"error": {"message": "Rate limit reached"}},
        {"custom_id": "3", "response": None, "error": {"message": "Expired"}},
        {"custom_id": "3", "result": {"type": "expired"}},
    ],
)
def test_a_failed_request_is_no_empty_report(reply):
    with pytest.raises(UsageError, match=r"a\.json, line 1: the saved reply holds no finished answer"):
        read_report(save(reply))


def test_rows_may_be_keyed_by_their_ids():
    found = read_reports([save({"q1": {"article": CITED}, "q2": {"article": LAST}})], Fields())
    assert [(report.id, report.article) for report in found] == [("q1", CITED), ("q2", LAST)]


@pytest.mark.parametrize(
    ("held", "path"),
    [
        (RESPONSE, "output.-1.content.0.text"),
        (RESPONSE | {"output_text": TEXT}, "output_text"),
        (SAVED["chat"], "choices.0.message.content"),
        (SAVED["perplexity"], "choices.0.message.content"),
        (SAVED["gemini from the wire"], "candidates.0.content.parts.1.text"),
        (
            {"says": TEXT, "annotations": [{"url": URL, "start": len(FIRST), "end": len(FIRST + CITED)}]},
            "says",
        ),
        ({"says": MARKED, "sources": LISTED}, "says"),
    ],
)
def test_a_dotted_path_to_a_text_keeps_its_citations(held, path):
    report = read_report(save({"id": 3, "run": held}), Fields(article=f"run.{path}"))
    assert cited(report) == [(CITED, URL)]


def test_a_text_stays_as_it_is_if_its_reply_adds_nothing():
    report = read_report(save({"id": 3, "article": f"{CITED}\n", "raw": chat(CITED)}))
    assert report.article == f"{CITED}\n"


def test_dotted_paths_reach_nested_fields():
    row = {"task": {"n": 3, "text": "How high?"}, "run": {"turns": [{"says": "Wait."}, {"says": CITED}]}}
    report = read_report(save(row), Fields("task.n", "task.text", "run.turns.-1.says"))
    assert (report.id, report.prompt, report.article) == ("3", "How high?", CITED)


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ({"object": "chat.completion", "error": "It went wrong here"}, "name it with --article-field"),
        ({"run": {"turns": [{"says": CITED}]}}, "--article-field run.turns.-1.says"),
        ({"messages": [{"type": "ai", "content": "Done."}], "final_report": CITED}, "field final_report"),
    ],
)
def test_only_what_can_be_a_report_is_suggested(row, advice):
    with pytest.raises(UsageError, match=advice):
        read_report(save(row))


def write_archive(samples):
    with logs.zipfile.ZipFile("a.eval", "w", logs.zipfile.ZIP_ZSTANDARD) as archive:
        for sample in samples:
            archive.writestr(f"samples/3_epoch_{sample['epoch']}.json", json.dumps(sample))
    return Path("a.eval")


@pytest.mark.parametrize("write", [lambda: save(LOG), lambda: write_archive(LOG["samples"])])
def test_each_epoch_of_an_inspect_log_is_an_agent(write):
    found = [(r.agent, r.id, r.prompt, cited(r)) for r in read_reports([write()], Fields())]
    assert found == [(agent, "3", "How high?", [(CITED, URL)]) for agent in ("a", "a-epoch-2")]


def test_an_archive_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(logs, "MAX_ROW_CHARACTERS", 100)
    with pytest.raises(UsageError, match=r"a\.eval: unpacked, it is over the limit"):
        read_report(write_archive(LOG["samples"]))


def test_parquet_that_repeats_a_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(logs, "MAX_FILE_BYTES", 50_000)
    rows = [{"id": n, "article": CITED * 100} for n in range(100)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet")
    with pytest.raises(UsageError, match=r"a\.parquet: unpacked, it is over the limit"):
        list(read_reports([Path("a.parquet")], Fields()))


def test_parquet_is_read_like_jsonl():
    row = {"id": 3, "prompt": "How high?", "article": MARKED, "citations": LISTED}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), "a.parquet")
    assert cited(read_report(Path("a.parquet"))) == [(CITED, URL)]


@pytest.mark.parametrize("name", ["a.eval", "a.parquet"])
def test_a_broken_packed_file_is_refused_by_name(name):
    with pytest.raises(UsageError, match=f"{name}: cannot be read as"):
        read_report(save(RESPONSE, name))


def damaged(value):
    """The value with any one part replaced."""
    junk = st.sampled_from([None, -1, 10**6, 1.5, True, "", "x", [], {}, [None], [[]], {"type": []}])
    if isinstance(value, dict) and value:
        keys = st.sampled_from(list(value))
        return keys.flatmap(lambda key: (junk | damaged(value[key])).map(lambda new: value | {key: new}))
    return (
        damaged(value[-1]).map(lambda new: [*value[:-1], new]) if isinstance(value, list) and value else junk
    )


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([one for one in SAVED.values() if isinstance(one, dict)]).flatmap(damaged))
def test_a_damaged_reply_is_read_or_refused(reply):
    try:
        (report,) = reports_from_memory({"a": [reply]}, Fields())
    except UsageError as refusal:
        assert str(refusal).startswith("reports['a'][0]")
    else:
        assert report.id
