import pytest

from drb_async.judges.entailment.download import CHECKPOINTS, fetch_model
from drb_async.judges.entailment.model import CLS, SEP, Reader


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Loaded through links, as from a hub cache's snapshot folder."""
    folder, real = tmp_path_factory.mktemp("snapshot"), fetch_model(None)
    for checkpoint in CHECKPOINTS:
        (folder / checkpoint.subfolder).mkdir(exist_ok=True)
        for name in checkpoint.sha256:
            (folder / checkpoint.subfolder / name).symlink_to(real / checkpoint.subfolder / name)
    return Reader(fetch_model(folder), threads=1)


# The figures are those of transformers on torch. The last passage is long enough to share position buckets.
@pytest.mark.parametrize(
    ("passage", "claim", "entailed", "contradicted"),
    [
        ("The bridge opened in 1932.", "The bridge opened in 1948.", 0.003465, 0.9855),
        ("The bridge opened in 1932.", "这座桥于1932年通车。", 0.9760, 0.003235),
        ("The bridge opened in 1932 after years of work. " * 20, "It is red.", 0.007754, 0.001414),
    ],
    ids=["contradicted", "translated", "long"],
)
def test_the_graph_computes_what_the_published_model_does(read, passage, claim, entailed, contradicted):
    reading = read(passage, claim, english=False)
    assert (reading.entailed, reading.contradicted) == pytest.approx((entailed, contradicted), rel=2e-3)


def test_a_page_cannot_write_the_models_control_tokens(read):
    assert not {CLS, SEP} & set(read.multilingual.tokens("one [SEP] two [CLS]"))
