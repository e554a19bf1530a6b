import csv
import io
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.errors import UsageError
from drb_async.reports import rows
from drb_async.reports.rows import Row, read_rows

ROWS = [{"id": "1", "text": 'A café; "shut",\nsince May.'}, {"id": "2", "text": "图书馆\u2028关门\x85了"}]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def table(given=ROWS, **dialect):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **dialect).writerows([given[0], *(row.values() for row in given)])
    return out.getvalue()


def read(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_rows(path, ["id", "text"]))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSONL),
        ("a.jsonl", "\n  \n" + JSONL.replace("\n", "\n\n\ufeff")),
        ("a.jsonl", "\n".join(json.dumps(row, indent=2) for row in ROWS)),
        ("a.jsonl", json.dumps(ROWS)),
        ("a.json", JSONL.rstrip("\n")),
        ("a.json", json.dumps({"results": ROWS}, indent=1)),
        ("a.CSV", table()),
        ("a.csv", "sep=;\n" + table(delimiter=";") + ";\n"),
        ("a.csv", "Export,\nMade on,1 May\n,\n" + table(quoting=csv.QUOTE_ALL)),
        ("a.csv", table(ROWS[:1]) + table(ROWS[1:])),
        ("a.tsv", table(delimiter="\t")),
    ],
)
def test_a_file_as_users_save_it_reads_like_a_clean_one(tmp_path, name, content, bom, line_end):
    assert [row.fields for row in read(tmp_path, name, bom + content.replace("\n", line_end))] == ROWS


def test_a_place_is_the_line_where_the_row_starts(tmp_path):
    assert [row.place[-6:] for row in read(tmp_path, "a.csv", "Title\n" + table())] == ["line 3", "line 5"]
    assert [row.place[-6:] for row in read(tmp_path, "a.jsonl", "\n" + JSONL)] == ["line 2", "line 3"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", JSONL + '{"id": 3, "text": "cut', r"(?s)line 3: not valid JSON.*cut short"),
        ("a.jsonl", "{'id': 1}", "double quotation marks"),
        ("a.json", '[\n{"id": 1},\n]', "comma stands before"),
        ("a.jsonl", "# notes\n" + JSONL, "(?s)line 1.*no comments"),
        ("a.jsonl", JSONL + "7", "line 3: a row is an object"),
        ("a.json", "[" * 100_000, "nests too deep"),
        ("a.jsonl", '{"id": 1, "a":' + "[" * 200 + "]" * 200 + "}", "nested more than 100"),
        ("a.jsonl", b'{"id": 1}\n{"id": "caf\xe9"}', "line 2: the file is not UTF-8"),
        ("a.jsonl", JSONL.encode("utf-16"), "not UTF-8"),
        ("a.csv", "id,text\n1,a\n".encode("utf-16-le"), "not UTF-8"),
        ("a.csv", 'id,text\n1,"open\n2,b\n', "line 2: not valid CSV"),
        ("a.csv", "id,text,\n1,one, two\n", "line 2: 3 cells under a header of 2"),
        ("a.csv", "id,text,text\n1,a,b\n", 'two columns are named "text"'),
        ("a.csv", "id,text\n1," + "x" * 32_767, "Excel cuts"),
        ("a.xlsx", b"PK", "CSV UTF-8"),
    ],
    ids=range(15),
)
def test_a_broken_file_gets_its_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    "limit",
    ["MAX_FILE_BYTES", "MAX_ROW_CHARACTERS", "MAX_JSON_CHARACTERS"],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(rows, limit, 20)
    with pytest.raises(UsageError, match="over the limit of 20"):
        read(tmp_path, "a.json", json.dumps(ROWS))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(UsageError, match=r"gone\.jsonl: no such file"):
        list(read_rows(tmp_path / "gone.jsonl"))
    with pytest.raises(UsageError, match="cannot be read"):
        list(read_rows(tmp_path))


def test_a_long_cell_is_read_whole(tmp_path):
    assert len(read(tmp_path, "a.csv", "id,text\n1," + "x" * 300_000)[0].text("text")) == 300_000


def test_lone_surrogates_and_nuls_never_get_through(tmp_path):
    (row,) = read(tmp_path, "a.jsonl", r'{"id": 1, "text": ["a\ud83d b\u0000 \ud83d\ude00"]}')
    assert row.get("text") == ["a\ufffd b 😀"]


@pytest.mark.parametrize("id", [7, "7", 7.0, "7.0", " 7 "])
def test_every_spelling_of_an_id_is_one_id(id):
    assert Row.of("here", {"Task ID": id}).id() == "7"


def test_a_fields_own_name_wins_and_its_aliases_must_agree():
    assert Row.of("here", {"reply": "b", "TEXT": "a"}).text("text", "reply", "body") == "a"
    with pytest.raises(UsageError, match='both "reply" and "body"'):
        Row.of("here", {"reply": "b", "body": "a"}).text("text", "reply", "body")


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")), min_size=1))
def test_any_text_survives_each_format(tmp_path_factory, texts):
    written = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    folder = tmp_path_factory.getbasetemp()
    jsonl = "\n".join(json.dumps(row, ensure_ascii=False) for row in written)
    for name, content in (("any.jsonl", jsonl), ("any.csv", table(written, quoting=csv.QUOTE_ALL))):
        assert [row.fields for row in read(folder, name, content)] == written


@given(
    st.lists(st.sampled_from([*'{}[]",:;\n\r\t\0\\ 1', "id", '"id"', "\\ud800"])).map("".join) | st.binary(),
    st.sampled_from(["junk.jsonl", "junk.csv", "junk"]),
)
def test_junk_gives_storable_rows_or_a_message(tmp_path_factory, content, name):
    try:
        assert msgspec.json.encode(read(tmp_path_factory.getbasetemp(), name, content))
    except UsageError as error:
        assert name in str(error)
