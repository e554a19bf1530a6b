"""The real hub client against a loopback hub. It reads its endpoint on import, hence the subprocess."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from drb_async.errors import UsageError
from drb_async.judges.entailment.download import ENGLISH, MULTILINGUAL, TOKENIZER, WEIGHTS, fetch_model

REVISION = MULTILINGUAL.revision
GOOD = b"a very small model"
FETCH = f"""
import sys
from drb_async.errors import UsageError
from drb_async.judges.entailment import download
for one in download.CHECKPOINTS:
    one.sha256.update(dict.fromkeys(one.sha256, "{hashlib.sha256(GOOD).hexdigest()}"))
download.user_cache_path = lambda name: download.Path(sys.argv[1])
try:
    print(download.fetch_model(None))
except UsageError as error:
    print(error)
    sys.exit(2)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", hashlib.sha256(self.server.body).hexdigest())
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.status, server.body, server.paths = 200, GOOD, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def fetch(hub, cache):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    ours = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(cache), "no_proxy": "*"}
    return subprocess.run(
        [sys.executable, "-c", FETCH, cache], env=kept | ours, capture_output=True, text=True
    )


def test_the_pinned_revision_is_downloaded_once_and_again_if_damaged(hub, tmp_path):
    weights = tmp_path / "models" / REVISION / WEIGHTS
    assert fetch(hub, tmp_path).stdout.strip() == str(weights.parent)
    for one in (MULTILINGUAL, ENGLISH):
        assert f"/{one.repository}/resolve/{one.revision}/{WEIGHTS}" in hub.paths
    hub.paths.clear()
    assert (fetch(hub, tmp_path).returncode, hub.paths) == (0, [])
    weights.write_bytes(GOOD[:5])
    assert (fetch(hub, tmp_path).returncode, weights.read_bytes()) == (0, GOOD)


@pytest.mark.parametrize(("status", "body", "cause"), [(403, b"", "403"), (200, b"other", "another model")])
def test_a_failed_download_gives_the_cause_and_the_way_out(hub, tmp_path, status, body, cause):
    hub.status, hub.body = status, body
    done = fetch(hub, tmp_path)
    assert done.returncode == 2
    assert cause in done.stdout
    assert "--local-model FOLDER" in done.stdout


def test_a_folder_without_the_model_is_refused_and_left_alone(tmp_path):
    with pytest.raises(UsageError, match=f"{TOKENIZER} cannot be read"):
        fetch_model(tmp_path)
    (tmp_path / TOKENIZER).write_text("{}")
    with pytest.raises(UsageError, match="belongs to another model"):
        fetch_model(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]
