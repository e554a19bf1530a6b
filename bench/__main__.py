"""Measures drb_async against a simulated judge and web on loopback, and prints Markdown tables."""

import argparse
import os
import platform
import time
from pathlib import Path

from bench import commands, cost, decisions, documents, extraction, outputs, scale, serving, speed
from bench.stage import FULL, QUICK, USUAL, staged

BENCHMARKS = {
    "limit": speed.limit,
    "throughput": speed.throughput,
    "resume": scale.resume,
    "scale": scale.scale,
    "cost": cost.cost,
    "decisions": decisions.decisions,
    "commands": commands.commands,
    "api": commands.api,
    "serve": serving.serve,
    "serve-long": serving.serve_long,
    "page": outputs.page,
    "outputs": outputs.outputs,
    "extraction": extraction.extraction,
    "documents": documents.documents,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="\n".join(f"{name:12}{benchmark.__doc__}" for name, benchmark in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the benchmarks to run; default: all")
    add("--quick", dest="sizes", action="store_const", const=QUICK, help="tiny sizes, to try the suite")
    add("--full", dest="sizes", action="store_const", const=FULL, help="limit and cost on all 100 tasks")
    add("--seed", type=int, default=0, help="another number gives another workload")
    add("--data", type=Path, metavar="FOLDER", help="real reports, tasks and page text; see bench/real.py")
    add("--keep", type=Path, metavar="FOLDER", help="a new folder in which to leave inputs and runs")
    parser.set_defaults(sizes=USUAL)
    given = parser.parse_args()
    if unknown := [name for name in given.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]}. Choose from {', '.join(BENCHMARKS)}.")
    if given.keep and given.keep.exists():
        parser.error(f"--keep {given.keep} exists. Name a new folder.")
    return given


def main() -> None:
    given = arguments()
    with staged(given.sizes, given.seed, given.data, given.keep) as stage:
        print(
            f"Simulated judge and web; {'real' if given.data else 'synthetic'} reports, seed {given.seed}. "
            f"Python {platform.python_version()} on {platform.system()}, {os.cpu_count()} cores, "
            f"load {os.getloadavg()[0]:.1f} at the start."
        )
        if given.sizes is QUICK:
            print("The bars do not apply to the sizes of --quick.")
        for name in given.names or BENCHMARKS:
            began = time.monotonic()
            print(f"\n## {name}\n\n{BENCHMARKS[name].__doc__}\n", flush=True)
            print(BENCHMARKS[name](stage))
            print(f"\n_Measured in {time.monotonic() - began:.0f} s._", flush=True)


if __name__ == "__main__":
    main()
