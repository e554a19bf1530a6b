"""One rank of a trainer."""

import time
from concurrent.futures import ThreadPoolExecutor

from drb_async import Evaluator, Unfinished


def rank(url: str, groups: list[tuple[str, list[str]]], at_once: int) -> float:
    """The seconds that it took. A rollout with no score would look quick, so it gives no figure."""
    evaluator, began = Evaluator(url=url), time.monotonic()
    with ThreadPoolExecutor(at_once) as pool:
        for scores in pool.map(lambda group: evaluator.score_group(*group), groups):
            for score in scores:
                if isinstance(score, Unfinished):
                    raise score
    return time.monotonic() - began
