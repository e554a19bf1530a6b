"""Times the Python API in a workload's folder, and prints JSON: api_calls FINISHED_OUT NEW_OUT NEW_OUT"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

TIMES: dict[str, tuple[float, float]] = {}


@contextmanager
def timed(name: str, calls: int = 1) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    TIMES[name] = ((time.perf_counter() - wall) / calls, (time.process_time() - cpu) / calls)


def main(finished: str, new: str, singles: str) -> None:
    reports = {
        file.stem: [json.loads(line) for line in file.read_bytes().splitlines()]
        for file in sorted(Path("reports").iterdir())
    }
    few = reports["agent-01"][:20]
    with timed("Importing"):
        from drb_async import Evaluator, compare, evaluate, load, plan
    with timed("`load`"):
        results = load(finished)
    for name in ("leaderboard", "reports", "claims", "criteria"):
        with timed(f"`Results.{name}`"):
            getattr(results, name)()
    with timed("`compare`"):
        compare(finished, finished)
    with timed("`plan`"):
        plan(reports, out=new)
    with timed("`evaluate`, new work"):
        assert evaluate({"agent-01": few}, out=new).complete
    with timed("`evaluate`, all finished"):
        assert evaluate(reports, out=finished).complete
    with ExitStack() as stack:
        with timed("`Evaluator`, opening"):
            evaluator = stack.enter_context(Evaluator(out=singles))
        for kind in ("a new report", "the same again"):
            with timed(f"`Evaluator.score`, {kind}", len(few)):
                for row in few:
                    evaluator.score(row["prompt"], row["article"])
    print(json.dumps(TIMES))


if __name__ == "__main__":
    main(*sys.argv[1:])
