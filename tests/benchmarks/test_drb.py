import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from drb_async.benchmarks import DRB, Checkout, choice_of, download, find
from drb_async.benchmarks.drb import CRITERIA, QUERIES, REFERENCES
from drb_async.errors import UsageError
from drb_async.records.reports import DIMENSIONS


def find_benchmark(given, **options):
    found = find(choice_of(given), **options)
    return found and found.folder


def checkout(folder, count=100):
    tasks = [{"id": n, "prompt": f"Question {n}"} for n in range(1, count + 1)]
    race_criteria = {
        "dimension_weight": dict.fromkeys(DIMENSIONS, 0.25),
        "criterions": {name: [{"criterion": name, "weight": 1}] for name in DIMENSIONS},
    }
    rows = {
        QUERIES: [task | {"language": "en", "topic": "Birds"} for task in tasks],
        CRITERIA: [task | race_criteria for task in tasks],
        REFERENCES: [task | {"id": 0, "article": f"Answer {task['id']}"} for task in reversed(tasks)],
    }
    for name in DRB.files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(map(json.dumps, rows[name])) if name in rows else 'prompt = "x"')
    return folder


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=checkout(tmp_path / "served"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("DRB_BENCHMARK_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "cache_folder", lambda: tmp_path / "cache")
        monkeypatch.chdir(tmp_path)
        yield server
        server.shutdown()


def test_references_and_criteria_go_to_tasks_by_prompt(tmp_path):
    folder = checkout(tmp_path / "small", 3)
    loaded = Checkout(DRB, folder)
    references = dict(DRB.references(folder))
    assert [(t.id, t.suite, references[t.key]) for t in loaded.tasks()] == [
        (n, "benchmark", f"Answer {n}") for n in "123"
    ]
    assert loaded.hashes()[CRITERIA] == hashlib.sha256((folder / CRITERIA).read_bytes()).hexdigest()


def test_a_checkout_may_lack_references(tmp_path):
    (tmp_path / "served" / REFERENCES).unlink()
    loaded = Checkout(DRB, tmp_path / "served")
    assert all(task.race_criteria for task in loaded.tasks())
    assert list(DRB.references(tmp_path / "served")) == []
    assert REFERENCES not in loaded.hashes()


def test_a_checkout_comes_before_a_download(tmp_path):
    assert find_benchmark(None, download=False) is None
    with pytest.raises(UsageError, match="--benchmark elsewhere: there is no"):
        find_benchmark(Path("elsewhere"), download=True)
    checkout(tmp_path, 1)
    assert find_benchmark(None, download=True) == Path()
    assert find_benchmark(Path("served"), download=True) == Path("served")


def test_the_download_happens_once(tmp_path):
    seen = {}
    folder = find_benchmark(None, download=True, on_download=lambda name, *done: seen.update({name: done}))
    assert Checkout(DRB, folder).hashes() == Checkout(DRB, tmp_path / "served").hashes()
    assert seen == {name: ((folder / name).stat().st_size,) * 2 for name in DRB.files}
    (tmp_path / "served" / QUERIES).unlink()
    assert find_benchmark(Path("drb"), download=True) == folder


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        (QUERIES, lambda text: text.rpartition("\n")[0]),
        (CRITERIA, lambda text: text[:-9]),
        (REFERENCES, lambda text: text.replace("Question 50", "Another")),
        ("utils/extract.py", lambda text: "<html>Sign in to the network</html>"),
        ("utils/validate.py", None),
    ],
)
def test_a_download_that_is_not_whole_is_not_kept(tmp_path, name, spoil):
    path = tmp_path / "served" / name
    if spoil:
        path.write_text(spoil(path.read_text()))
    else:
        path.unlink()
    with pytest.raises(UsageError, match=f"(?s){path.name}.*--benchmark"):
        find_benchmark(None, download=True)
    assert list((tmp_path / "cache").iterdir()) == []


def test_with_no_network_the_file_and_the_way_to_supply_it_are_named(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(UsageError, match=r"(?s)query.jsonl could not be downloaded.*--benchmark"):
        find_benchmark(None, download=True)
