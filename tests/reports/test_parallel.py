import os
import subprocess
import sys
from itertools import count, islice

import pytest

from drb_async.reports import parallel

pytestmark = pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="one core needs no workers")


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(parallel, "ALONE_SECONDS", 0)


def test_results_keep_their_order_and_an_endless_input_is_not_read_whole():
    assert list(islice(parallel.in_parallel(str, count()), 50)) == list(map(str, range(50)))


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ValueError, match="three"):
        list(parallel.in_parallel(int, ["1", "2", "three"]))


def test_workers_end_with_a_parent_that_is_killed():
    program = """if True:
        import os, time
        from drb_async.reports import parallel
        parallel.ALONE_SECONDS = 0
        next(results := parallel.in_parallel(time.sleep, [0, 100, 100]))
        os.kill(os.getpid(), 9)"""
    # A worker that lived on would hold the pipe open.
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60).returncode == -9
