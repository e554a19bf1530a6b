"""A cluster whose machines are network namespaces. They are joined to each other and to nothing else."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest
from yarl import URL

from tests.cluster.conftest import Dask

USER = "10.9.0.1"
UNSHARE = ("unshare", "-n" if sys.platform == "linux" and os.geteuid() == 0 else "-rn")


def ip(*commands, on=()):
    subprocess.run([*on, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def machine(stack, number):
    """It lasts as long as its `cat`, which ends with this process."""
    line = ["unshare", "-n", "sh", "-c", "echo; exec cat"]
    keeper = stack.enter_context(subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    keeper.stdout.readline()
    enter, address = ("nsenter", "-n", "-t", str(keeper.pid)), f"10.9.0.{number}"
    ip(f"link add name to{number} master lan up type veth peer name eth0 netns {keeper.pid}")
    ip("link set lo up", "link set eth0 up", f"address add {address}/24 dev eth0", on=enter)
    return enter, address


def test_one_worker_is_killed_another_joins_late_and_the_cap_and_the_results_hold(request):
    if os.environ.get("DRB_TEST_NAMESPACE"):
        ip("link set lo up", "link add name lan up type bridge", f"address add {USER}/24 dev lan")
        with ExitStack() as stack:
            return sweep(request.getfixturevalue("study"), stack)
    probe = [*UNSHARE, "sh", "-c", "ip link add name a type veth && ip link add name b type bridge"]
    if not all(map(shutil.which, ("unshare", "nsenter"))) or subprocess.run(probe).returncode:
        pytest.skip("Network namespaces cannot be made here")
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    again = [*UNSHARE, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(again, env=env | {"DRB_TEST_NAMESPACE": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return None


def sweep(study, stack):
    provider, web = study.provider, study.web
    web.hosts = [USER]
    for server in (provider._server, web):
        server.down()
        server.host = USER
        server.up()
    os.environ.update(provider.env)
    study.fill(agents=3, tasks=8).evaluate(out="alone")
    calls, cost, cap = provider.count, provider.usd, provider.usd + 3
    web.hits.clear()
    provider.peak = 0

    dask = stack.enter_context(closing(Dask(study.folder / "dask", machine=machine(stack, 2))))
    first = dask.worker(machine=machine(stack, 3))
    provider.hold(after=calls // 6)
    process = study.start("run", "--cluster", dask.address, "--concurrency", 6, "--budget", cap)
    provider.wait_until(lambda: provider.held == 6, 90)

    def logged(words):
        return (study.out / "run.log").read_text().count(words)

    # The first worker can finish nothing, so the second gets a task only if some were left for it.
    dask.worker(machine=machine(stack, 4))
    provider.wait_until(lambda: logged("has joined") == 2, 90)
    assert provider.peak == 6
    stored = study.sql("SELECT url FROM pages")
    first.kill()
    provider.wait_until(lambda: logged("Lost the worker tcp://10.9.0.3"))
    provider.release()

    assert study.finish(process).returncode == 0
    assert study.published() == study.published(study.folder / "alone")
    [(lost,)] = study.sql("SELECT count(*) FROM attempts WHERE state = 'unknown'")
    assert 1 <= lost <= 6
    assert provider.count == 2 * calls + lost
    assert {web.hits[URL(url).path] for (url,) in stored} == {1}
    [(charged,)] = study.sql("SELECT sum(coalesce(cost, reserved)) FROM attempts")
    assert provider.usd - cost <= charged / 1e6 <= cap

    before = provider.usd
    assert study.evaluate(out="capped", cluster=dask.address, budget=0.8 * cost).exit_status == 3
    assert 0 < provider.usd - before <= 0.8 * cost
