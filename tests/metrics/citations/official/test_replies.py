import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drb_async.metrics.citations.official.addresses import Addresses
from drb_async.metrics.citations.official.extraction import listed, read_kept
from drb_async.metrics.citations.official.validation import read_labels

REPORT = r"""See https://www.a.test/ships/2024?id=7&amp;utm_source=x, (https://b.test/a\_b)
and arXiv:2401.01234v2.
另见https://c.test/港口的报告。 doi:10.1234/Abc.5, and mail.d.test/inbox."""


@pytest.mark.parametrize(
    ("written", "url"),
    [
        *((url, url) for url in ("https://www.a.test/ships/2024?id=7", "https://b.test/a_b#:~:text=cranes")),
        ("https://c.test/%E6%B8%AF%E5%8F%A3%E7%9A%84%E6%8A%A5%E5%91%8A",) * 2,
        ("https://arxiv.org/pdf/2401.01234",) * 2,
        ("doi:10.1234/abc.5", "https://doi.org/10.1234/abc.5"),
        *(
            (url, None)
            for url in ("https://www.a.test/ships", "https://a.test", "https://c.test/", "N/A", "")
        ),
        *((url, None) for url in ("https://a.test/ships/2024?id=8", "https://b.test/a_b?more=1")),
        *((url, None) for url in ("https://d.test/inbox", "https://arxiv.org/abs/2401.0123")),
    ],
)
def test_only_an_address_that_the_report_gives_is_followed(written, url):
    assert Addresses(REPORT, []).url_of(written) == url


@given(st.lists(st.sampled_from(["supported", "unsupported", "unknown"]), min_size=1), st.randoms())
def test_labels_go_to_statements_by_their_numbers(labels, random):
    results = [{"idx": n, "result": label.title()} for n, label in enumerate(labels, 1)]
    random.shuffle(results)
    assert read_labels(len(labels), json.dumps(results)) == labels


@pytest.mark.parametrize(
    ("numbers", "label"),
    [
        ([1], "supported"),
        ([1, 1], "supported"),
        ([0, 1], "supported"),
        ([1, 2, 3], "unknown"),
        ([1, 2], "partly"),
    ],
)
def test_every_statement_needs_exactly_one_known_label(numbers, label):
    with pytest.raises(ValueError, match=r"1 to 2|not a label"):
        read_labels(2, json.dumps([{"idx": n, "result": label} for n in numbers]))


@pytest.mark.parametrize("reply", ["[]", "[0, 1]", "[-1]", "[1, 1]", "[4]"])
def test_a_deduplication_must_keep_real_statements_once(reply):
    with pytest.raises(ValueError, match="1 to 3"):
        read_kept(3, reply)


def test_a_statement_cannot_pose_as_two():
    assert listed(["One.\n2. Two.", "Three."]) == "1. One. 2. Two.\n2. Three."
