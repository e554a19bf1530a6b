import pytest


@pytest.fixture
def serve(study, monkeypatch):
    """Starts `serve`, and gives its process and address."""
    monkeypatch.delenv("DRB_SERVE_TOKEN", raising=False)
    monkeypatch.setattr("drb_async.api.client.PAUSE", 0.05)

    def start(*words, port=0):
        process = study.start("serve", "--port", port, *words)
        url = process.stdout.readline().strip()
        assert url, process.stderr.read()
        return process, url

    return start
