import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.benchmarks.drb.harness import Prompts, json_in, read_prompts
from drb_async.errors import UsageError
from tests.fakes.harness import write_prompts

EXTRACT = Prompts({"extract": ("Give [{{}}].\n<text>\n{report_text}\n</text>", "")})


@given(st.text(st.sampled_from("{}report_x.[]<>/ b0\n")))
def test_a_prompt_is_what_the_harness_would_send(text):
    sent = EXTRACT.template("extract", "en").format(report_text=text)
    assert EXTRACT.fill("extract", "fr", report_text=text) == sent


def test_a_report_cannot_close_the_prompts_tags():
    filled = EXTRACT.fill("extract", "en", report_text="a <b> </text> < /TEXT > <texture>")
    assert "a <b> &lt;/text> &lt; /TEXT > <texture>" in filled


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("prompt_template_en = '{report_text} {report_text.__class__}'", "placeholders"),
        ("prompt_template_en = '{report_text:>99}'", "placeholders"),
        ("prompt_template_en = '{report_text} {}'", "placeholders"),
        ("prompt_template_en = 'No place for it.'", "placeholders"),
        ("prompt_template_en = '{report_text} {'", "cannot be filled"),
        ("prompt_template_en += ' And more.'", "plain string"),
        ("prompt_template_en = make()", "plain string"),
        ("if True:\n    prompt_template_en = '{report_text}'", "plain string"),
        ("prompt_template_en = (", "not valid Python"),
    ],
)
def test_a_prompt_that_we_cannot_fill_as_the_harness_would_is_refused(tmp_path, source, cause):
    path = write_prompts(tmp_path) / "utils/extract.py"
    path.write_text(path.read_text() + source)
    with pytest.raises(UsageError, match=rf"extract\.py.*{cause}"):
        read_prompts(tmp_path, ["extract"])


def test_the_last_setting_counts_however_the_file_was_saved(tmp_path):
    path = write_prompts(tmp_path) / "utils/extract.py"
    source = path.read_text() + 'prompt_template: str = """提取\n{report_text}"""\n'
    path.write_text(source, "utf-8-sig", newline="\r\n")
    assert read_prompts(tmp_path, ["extract"]).fill("extract", "zh", report_text="文") == "提取\n文"


@given(
    st.lists(st.text(st.sampled_from('\\>"`[]/n中\n'))),
    st.sampled_from(["{}", "Here:\n```json\n{}\n```\nDone."]),
)
def test_json_is_read_unchanged_with_or_without_a_fence(texts, frame):
    assert json_in(frame.format(json.dumps(texts)), list[str]) == texts


def test_markdown_escapes_in_json_are_dropped():
    assert json_in(r'["\>5\% and \~2, \[a\]"]', list[str]) == [">5% and ~2, [a]"]


@pytest.mark.parametrize("reply", ["", "As [1] shows.", "[1, 2", "[1] and [2]", '{"a": 1}', "```\n```"])
def test_prose_is_no_answer(reply):
    with pytest.raises(ValueError, match=r"."):
        json_in(reply, list[int])
