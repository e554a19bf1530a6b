"""Fit the local judge's weights, cross-validate them, and measure the judge as it stands.

    python bench/local_judge.py DATA [--readings FILE] [--threads N]

DATA holds wice.jsonl, citecheck.jsonl, factcheck-bench.jsonl and expertqa.jsonl, each with rows of claim,
source, label and original_label. --readings keeps the model's answers, so that a second run takes seconds.
"""

import argparse
import json
import shelve
import tempfile
import time
from pathlib import Path

import numpy as np

from drb_async.judges.entailment.download import fetch_model
from drb_async.judges.entailment.model import Entailment, Reader
from drb_async.metrics.citations.local import decision
from drb_async.metrics.citations.local.features import Features, examine
from drb_async.metrics.citations.local.lexicon import Lexicon
from drb_async.metrics.citations.local.source import IndexedPage

# Each set's weight in the fit. WiCE is most like the real job, with whole pages; ExpertQA is held out.
SETS = {"wice": 3.0, "citecheck": 1.0, "factcheck-bench": 1.0, "expertqa": 0.0}
FOLDS, REPEATS = 5, 10
Case = tuple[Features, Entailment]


def labelled(path: Path) -> list[dict[str, str]]:
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    if path.stem == "factcheck-bench":
        return [row for row in rows if row["original_label"] in ("completely-support", "refute")]
    return rows


def fit(cases: list[Case], truth: np.ndarray, shares: np.ndarray) -> decision.Weights:
    english = np.array([features.english for features, _ in cases])
    return {key: regression(cases, truth, shares * (english == key)) for key in (True, False)}


def regression(cases: list[Case], truth: np.ndarray, shares: np.ndarray) -> tuple[float, ...]:
    """Logistic regression by Newton's method, over the cases that the sum decides."""
    x = np.array([decision.signals(*case) for case in cases], float)
    shares = shares * [not (decision.label_by_rule(*case) or decision.vetoed(*case)) for case in cases]
    weights, ridge = np.zeros(x.shape[1]), 1e-4 * np.eye(x.shape[1])
    for _ in range(20):
        p = 1 / (1 + np.exp(-x @ weights))
        slope = x.T @ (shares * (p - truth)) + ridge @ weights
        weights -= np.linalg.solve((x.T * shares * p * (1 - p)) @ x + ridge, slope)
    return tuple(weights.round(2).tolist())


def supported(cases: list[Case], weights: decision.Weights) -> np.ndarray:
    return np.array([decision.label(*case, weights) == "supported" for case in cases])


def cross_validated(cases: list[Case], truth: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    folds = np.random.default_rng(seed).permutation(len(cases)) % FOLDS
    said = np.zeros(len(cases), bool)
    for fold in range(FOLDS):
        said[folds == fold] = supported(cases, fit(cases, truth, shares * (folds != fold)))[folds == fold]
    return said


def balanced_accuracy(said: np.ndarray, truth: np.ndarray) -> float:
    return float(said[truth].mean() + (~said[~truth]).mean()) / 2


def main(data: Path, readings: shelve.Shelf[Entailment], threads: int) -> None:
    reader = Reader(fetch_model(None), threads)
    lexicon = Lexicon(reader.multilingual)

    def read(passage: str, claim: str, english: bool) -> Entailment:
        key = json.dumps([passage, claim, english])
        if key not in readings:
            readings[key] = reader(passage, claim, english)
        return readings[key]

    cases, answers, names = [], [], []
    for name in SETS:
        rows, known, cpu, wall = (
            labelled(data / f"{name}.jsonl"),
            len(readings),
            time.process_time(),
            time.time(),
        )
        for row in rows:
            features = examine(IndexedPage(lexicon, row["source"]), row["claim"])
            assert features, f"{name}: no words in {row['claim']!r}"
            cases.append((features, decision.consult(features, read)))
            answers.append(row["label"] == "supported")
            names.append(name)
        print(
            f"{name}: {len(rows)} claims, {len(readings) - known} new readings, "
            f"{len(rows) / (time.time() - wall):.1f} claims a second, "
            f"{(time.process_time() - cpu) / len(rows):.2f} s of CPU a claim",
            flush=True,
        )
    truth, sets = np.array(answers), np.array(names)
    shares = np.array(
        [
            SETS[name] / ((sets == name) & (truth == answer)).sum()
            for name, answer in zip(sets, truth, strict=True)
        ]
    )
    print("fitted WEIGHTS =", fit(cases, truth, shares))
    shipped = supported(cases, decision.WEIGHTS)
    repeats = [cross_validated(cases, truth, shares, seed) for seed in range(REPEATS)]
    for name in SETS:
        own = sets == name
        crossed = np.mean([balanced_accuracy(said[own], truth[own]) for said in repeats])
        print(f"{name}: {balanced_accuracy(shipped[own], truth[own]):.3f}, cross-validated {crossed:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--readings", type=Path)
    parser.add_argument("--threads", type=int, default=0)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        shelve.open(options.readings or Path(scratch) / "readings") as kept,
    ):
        main(options.data, kept, options.threads)
