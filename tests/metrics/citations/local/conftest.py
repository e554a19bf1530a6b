import pytest

from drb_async.metrics.citations.local.judge import LocalModel, fetch_model


@pytest.fixture(scope="session")
def judge():
    return LocalModel(fetch_model(None))
