import asyncio
import os
import shutil
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest

import drb_async
from drb_async import UsageError
from drb_async.cluster import client
from tests.fakes.provider import KEY
from tests.fakes.web import as_pdf, reply
from tests.metrics.test_custom import MINE, figures

JUDGES = {"judge": "openai:gpt-5.4-mini", "race_judge": "openai:gpt-5.5"}


def drop_keys(monkeypatch):
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)


def test_workers_share_the_limits_and_keep_their_keys(study, dask, monkeypatch):
    provider = study.fill(agents=2, tasks=12, sources=1).provider
    pdf = as_pdf("Station 1 of survey 1 counted 101 samples.", "The count is repeated every year.")
    study.web.add("/1/1", reply(pdf, content_type="application/pdf"))
    study.evaluate(out="alone")
    cost, provider.peak, provider.latency = provider.usd, 0, 0.05
    study.web.hits.clear()
    study.web.requests.clear()
    dask.workers(None, None)
    drop_keys(monkeypatch)
    options = JUDGES | {"cluster": dask.address, "concurrency": 3, "host_rps": 5}

    assert study.evaluate(**options, budget=0.8 * cost).exit_status == 3
    assert 0 < provider.usd - cost <= 0.8 * cost
    provider.script("garbage")
    assert study.evaluate(**options).complete
    assert study.published() == study.published(study.folder / "alone")
    assert {claim["link"] for claim in drb_async.load().claims()} == {"readable"}
    assert provider.peak == 3
    assert set(study.web.hits.values()) == {1}
    times = [request[0] for request in study.web.requests]
    assert sorted(later - earlier for earlier, later in pairwise(times))[len(times) // 2] > 0.15
    log = (study.out / "run.log").read_text()
    assert log.count("has joined") == 4
    assert any("garbage" in line and "(worker tcp://" in line for line in log.splitlines())

    provider.key = "another"  # so that the provider echoes the workers' key
    with pytest.raises(UsageError, match="Nothing has been changed"):
        study.evaluate(**options, force=True)
    assert study.published() == study.published(study.folder / "alone")
    with pytest.raises(UsageError) as refusal:
        study.evaluate(**options, out="wrong")
    assert KEY not in str(refusal.value)
    assert not any(KEY.encode() in path.read_bytes() for path in study.folder.rglob("*") if path.is_file())


def test_batches_and_the_local_judge_give_the_results_of_one_process(study, dask, monkeypatch):
    study.fill(agents=1, tasks=1, sources=2)
    dask.worker()
    for name, options in {"batch": {"tier": "batch"}, "local": {"judge": "local", "metrics": "fact"}}.items():
        assert study.evaluate(out=name, cluster=dask.address, **options).complete
        study.evaluate(out=f"{name}-alone", **options)
        assert study.published(study.folder / name) == study.published(study.folder / f"{name}-alone")
    drop_keys(monkeypatch)
    with pytest.raises(UsageError, match="OPENAI_API_KEY is not set"):
        study.evaluate(cluster=dask.address, tier="batch", **JUDGES)


@pytest.mark.parametrize("dask", [{"DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL": "8s"}], indirect=True)
def test_frozen_worker_is_given_up_and_sends_nothing_when_it_wakes(study, dask, monkeypatch):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 6)
    provider = study.fill(tasks=2).provider
    study.evaluate(out="alone")
    calls = provider.count
    frozen = dask.worker()
    provider.hold()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(study.evaluate, cluster=dask.address, concurrency=2)
        try:
            provider.wait_until(lambda: provider.held == 2)
            frozen.send_signal(signal.SIGSTOP)
        finally:
            provider.release()
        dask.worker()
        assert run.result().complete
    assert study.published() == study.published(study.folder / "alone")
    frozen.send_signal(signal.SIGCONT)
    frozen.wait(60)  # it finds that the scheduler has dropped it
    assert provider.count == 2 * calls + 2


def test_broken_connection_to_a_living_worker_is_made_again(study, dask, monkeypatch):
    provider, made, connect = study.fill().provider, [], client.connect

    async def noting(*arguments, **options):
        made.append((asyncio.get_running_loop(), comm := await connect(*arguments, **options)))
        return comm

    monkeypatch.setattr(client, "connect", noting)
    dask.worker()
    provider.hold(after=3)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(study.evaluate, cluster=dask.address, concurrency=2)
        try:
            provider.wait_until(lambda: provider.held == 2, 90)
            [(loop, comm)] = made
            loop.call_soon_threadsafe(comm.abort)
            provider.wait_until(lambda: len(made) == 2)
        finally:
            provider.release()
        assert run.result().complete
    assert study.sql("SELECT count(*) FROM attempts WHERE state = 'unknown'") == [(2,)]

    async def filtered(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(client, "connect", filtered)
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.5)
    with pytest.raises(UsageError, match="cannot reach it"):
        study.evaluate(out="next", cluster=dask.address)


def test_workers_run_the_users_own_metric_as_it_is_now(study, dask):
    study.fill(agents=1, tasks=2)
    dask.worker()

    def run(source):
        (study.folder / "mine.py").write_text(source)
        process = study.start("run", "--metrics", "mine:manners", "--cluster", dask.address)
        return " ".join("".join(process.communicate(timeout=120)).split()), process.returncode

    (dask.folder / "mine.py").write_text(MINE.replace("- 10", "- 999"))
    for change, mean in (("- 10", -8.5), ("+ 100", 101.5)):
        assert run(MINE.replace("- 10", change))[1] == 0
        assert figures(study, "manners")["sum"] == mean
    assert study.provider.count == 2

    shown, status = run(MINE.replace("- 10", "/ 0"))
    assert (status, "int(report.id) / 0" in shown) == (4, True)
    (study.folder / "helper.py").touch()
    shown, status = run(f"import helper\n{MINE}")
    assert (status, "No module named 'helper'" in shown) == (2, True)

    @drb_async.metric
    async def inner(report, context):
        return {"one": 1}

    with pytest.raises(UsageError, match="a file of its own"):
        study.evaluate(metrics=[inner], cluster=dask.address)


def test_dead_scheduler_ends_the_run(study, dask):
    provider = study.fill().provider
    dask.worker()
    provider.hold()
    process = study.start("run", "--cluster", dask.address, "--concurrency", 2)
    provider.wait_until(lambda: provider.held == 2, 90)
    dask.processes[0].kill()
    provider.release()
    done = study.finish(process)
    assert done.returncode == 4
    assert "scheduler has stopped answering" in done.stderr


def test_unfit_workers_are_named_once_with_the_way_out(study, dask, monkeypatch):
    study.fill(agents=1, tasks=1)
    options = JUDGES | {"cluster": dask.address}
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 0)
    results = study.evaluate(**options)
    assert results.exit_status == 4
    assert "no worker" in results.message
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 60)

    older = shutil.copytree(Path(drb_async.__file__).parent, study.folder / "older/drb_async")
    (older / "extra.txt").write_text("Another prompt.")
    (study.folder / "bare/drb_async").mkdir(parents=True)
    (study.folder / "bare/drb_async/__init__.py").write_text("raise ModuleNotFoundError('not here')")
    for env, more, message in [
        (os.environ | {"PYTHONPATH": str(older.parent)}, {}, "It has drb_async .*same commit"),
        (os.environ | {"PYTHONPATH": str(study.folder / "bare")}, {}, "cannot import drb_async"),
        (dask.keyless, {}, "OPENAI_API_KEY is not set"),
        (None, {"fetcher": "browser", "chromium": "/nowhere"}, "no program at this path|needs Playwright"),
    ]:
        worker = dask.worker(env=env)
        with pytest.raises(UsageError, match=f"(?s)The worker tcp://.*({message})"):
            study.evaluate(**options | more)
        worker.kill()
        worker.wait()
    assert study.requests() == 0

    dask.workers(dask.keyless, dask.keyless, None)
    log = study.out / "run.log"
    study.provider.hold()  # or the run may end before an unfit worker has answered
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(study.evaluate, **options)
        try:
            study.provider.wait_until(lambda: "goes on without" in log.read_text(), 60)
        finally:
            study.provider.release()
        assert run.result().complete
    assert log.read_text().count("goes on without") == 1


def test_scheduler_that_does_not_answer_is_named(study, monkeypatch):
    monkeypatch.setattr(client, "CONNECT_SECONDS", 0.2)
    study.fill(agents=1, tasks=1)
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as mute:
        closed.bind(("127.0.0.1", 0))
        ports = [closed.getsockname()[1], mute.getsockname()[1], study.web.port]
        for address in [*(f"127.0.0.1:{port}" for port in ports), f"tls://127.0.0.1:{ports[0]}"]:
            with pytest.raises(UsageError, match="no Dask scheduler answers"):
                study.evaluate(cluster=address)


@pytest.mark.parametrize("spec", ["local", "local:0", "local:two", "4", "http://127.0.0.1:1", "a:99999"])
def test_misspelt_cluster_is_refused_before_anything_is_made(study, spec):
    with pytest.raises(UsageError, match="local:4"):
        study.fill().evaluate(cluster=spec)
    assert not study.out.exists()


def test_missing_extra_says_how_to_install_it(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UsageError, match=r"\.\[cluster\]"):
        study.fill().evaluate(cluster="local:2")
