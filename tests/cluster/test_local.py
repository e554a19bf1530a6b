import os
import signal
from contextlib import suppress

import psutil
import pytest

from tests.fakes.web import hang_up


def nodes(pid):
    """The workers' processes."""
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            if child.cmdline()[-1:] == ["drb_async.cluster.local"]:
                found.append(child)
    return sorted(found, key=lambda child: (child.create_time(), child.pid))


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def test_ctrl_c_to_the_whole_group_lets_paid_calls_finish(study):
    provider = study.fill(tasks=4).provider
    provider.hold(after=5)
    process = study.start("run", "--cluster", "local:1", "--concurrency", 3)
    provider.wait_until(lambda: provider.held == 3, 90)
    started = nodes(process.pid)
    listening = [c for p in [psutil.Process(process.pid), *started] for c in p.net_connections()]
    assert {c.laddr.ip for c in listening if c.status == "LISTEN"} == {"127.0.0.1"}

    os.killpg(process.pid, signal.SIGINT)
    for node in started:
        node.terminate()  # as a service manager would
    while "Stopping once 3" not in (line := process.stderr.readline()):
        assert line
    provider.release()

    assert study.finish(process).returncode == 130
    assert study.sql("SELECT state, count(*) FROM attempts GROUP BY 1") == [("settled", 8)]
    assert have_ended(started)


@pytest.mark.parametrize("numbers", [[signal.SIGKILL], [signal.SIGINT, signal.SIGINT]])
def test_no_worker_outlives_an_abandoned_run(study, numbers):
    provider = study.fill().provider
    provider.hold()
    process = study.start("run", "--cluster", "local:1", "--concurrency", 2)
    provider.wait_until(lambda: provider.held == 2, 90)
    started = nodes(process.pid)
    assert len(started) == 1
    for number in numbers[:-1]:
        process.send_signal(number)
        while "Stopping" not in (line := process.stderr.readline()):
            assert line
    process.send_signal(numbers[-1])

    study.finish(process)
    provider.wait_until(lambda: have_ended(started))
    assert provider.count == 2
    provider.release()
    assert study.evaluate().complete
    assert study.sql("SELECT count(*) FROM attempts WHERE state = 'unknown'") == [(2,)]


def test_task_that_keeps_killing_workers_ends_unfinished_and_spares_the_rest(study):
    study.fill(agents=1, tasks=3)
    me = os.getpid()

    async def fatal(request):
        worker = nodes(me)[-1]
        worker.kill()
        study.provider.wait_until(lambda: have_ended([worker]))
        return await hang_up(request)

    study.web.add("/2/1", fatal)
    results = study.evaluate(cluster="local:1", metrics="fact")
    assert results.exit_status == 4
    assert "workers kept dying" in results.message
    assert results.summary.agents["ash"].fact.tasks == 2
    assert study.web.hits["/2/1"] == 4
