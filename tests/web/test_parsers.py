import asyncio
import io
import subprocess
import sys
import time
from pathlib import Path

import pytest

from drb_async.errors import Unfinished
from drb_async.records.pages import Link
from drb_async.web.text import parsers
from drb_async.web.text.formats import Format

pytestmark = pytest.mark.anyio
# The real worker, with a parser that does as the body says.
FAULTY = """
import os, re, signal, time
from drb_async.web.text import worker
read = worker.read
def faulty(body, *rest):
    if body == b"hang":
        re.match("(a+)+b", "a" * 99)
    if body == b"starved":
        time.sleep(1)
    if body == b"crash":
        os.abort()
    if body == b"killed":
        os.kill(os.getpid(), signal.SIGKILL)
    return read(body, *rest)
worker.read = faulty
worker.serve()
"""


@pytest.fixture
async def read(monkeypatch):
    monkeypatch.setattr(parsers, "COMMAND", (sys.executable, "-c", FAULTY))
    pool = parsers.Parsers()

    async def one(text):
        return (await pool.read(io.BytesIO(text.encode()), len(text), Format.HTML, None)).page

    yield one
    await pool.close()


async def test_a_hang_or_a_crash_costs_one_page(read, monkeypatch):
    monkeypatch.setitem(parsers.SECONDS, False, 0.5)
    pages = await asyncio.gather(*map(read, ["one", "hang", "two", "crash", "three"]))
    assert [page.text for page in pages] == ["one", "", "two", "", "three"]
    assert pages[1].link is pages[3].link is Link.UNSUPPORTED


async def test_a_parser_that_waits_for_the_cpu_loses_no_page(read, monkeypatch):
    monkeypatch.setitem(parsers.SECONDS, False, 0.5)
    assert (await read("starved")).text == "starved"


async def test_a_cancelled_read_gives_nobody_the_wrong_page(read):
    await asyncio.gather(*(read(" " * 2_000_000) for _ in range(4)))
    reads = [asyncio.create_task(read(f"{n}{' ' * 9_000_000}")) for n in range(6)]
    await asyncio.sleep(0)
    for task in reads[::2]:
        task.cancel()
    assert [page.text for page in await asyncio.gather(*reads[1::2])] == ["1", "3", "5"]


async def test_a_parser_that_is_killed_or_cannot_start_blames_no_page(read, monkeypatch):
    with pytest.raises(Unfinished, match="killed"):
        await read("killed")
    monkeypatch.setattr(parsers, "COMMAND", (sys.executable, "-c", "import no_such_module"))
    with pytest.raises(Unfinished, match="did not start"):
        await read("one")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_hung_parser_dies_with_an_unguarded_script(tmp_path):
    (tmp_path / "script.py").write_text(f"""
import asyncio, io, os, sys
from drb_async.web.text import parsers
parsers.COMMAND = (sys.executable, "-c", {FAULTY!r})
async def main():
    pool = parsers.Parsers()
    await pool.read(io.BytesIO(b"fine"), 4, "html", None)
    print(pool._lanes[False].workers[0]._process.pid, flush=True)
    asyncio.get_running_loop().call_later(0.1, os.kill, os.getpid(), 9)
    await pool.read(io.BytesIO(b"hang"), 4, "html", None)
asyncio.run(main())
""")
    worker = int(subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True).stdout)
    for _ in range(100):
        try:
            if "zombie" in Path(f"/proc/{worker}/status").read_text():
                return
        except OSError:
            return
        time.sleep(0.05)
    pytest.fail("the parser outlived its parent")
