import pytest

from drb_async.metrics.citations.local.judge import LocalJudge, fetch_model


@pytest.fixture(scope="session")
def judge():
    return LocalJudge(fetch_model(None))
