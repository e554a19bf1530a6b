"""An agent that counts its sources from 0 does so in every report."""

import json
import os
from pathlib import Path

import pytest

from drb_async.reports.files import Fields, read_reports, reports_from_memory
from drb_async.reports.sources import read_claims
from tests.fakes.study import write_jsonl

URLS = [f"https://example.org/{n}" for n in range(3)]


def rows(markers):
    return [
        {"id": n, "article": f"Tolls rose by half [{marker}].", "sources": URLS}
        for n, marker in enumerate(markers)
    ]


@pytest.mark.parametrize("in_files", [True, False])
@pytest.mark.parametrize(
    ("markers", "meant"),
    [
        ([1, 2, 0], [1, 2, 0]),
        ([1, 0, 0, 3], [1, 0, 0, 2]),
        ([1, 0, 3], [0, 0, 2]),
        ([1, 1, 1, 1, 1, 0], [0, 0, 0, 0, 0, 0]),
    ],
)
def test_reports_in_doubt_count_as_the_agents_others_do(tmp_path, in_files, markers, meant):
    given = {"ash": rows(markers), "birch": rows([1, 2])}
    for agent, own in given.items():
        write_jsonl(tmp_path / f"{agent}.jsonl", own)
    reports = read_reports([tmp_path], Fields()) if in_files else reports_from_memory(given, Fields())
    cited = [claim.url for report in reports for claim in read_claims(report).claims]
    assert cited == [URLS[n] for n in (*meant, 0, 1)]


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="pipes have no path here")
def test_reports_from_a_pipe_are_read_once():
    out, into = os.pipe()
    with os.fdopen(out), os.fdopen(into, "w") as pipe:
        pipe.write("\n".join(map(json.dumps, rows([1, 0]))))
        pipe.close()
        reports = list(read_reports([Path(f"/dev/fd/{out}")], Fields()))
    assert [read_claims(report).claims[0].url for report in reports] == [URLS[1], URLS[0]]
