"""The simulated bill with the default metrics and judges."""

from bench.stage import WORDS, Run, Stage
from bench.tables import table
from bench.workload import Shape
from drb_async.settings import Settings

# Settled calls only, so that those which a kill cut off count once.
_SPENT = """SELECT sum(cost) / 1e6 FROM attempts JOIN tasks USING (task)
    WHERE purpose = ? AND CAST(tasks.id AS INTEGER) <= ?"""
_PURPOSES = ("race", "citations")


def cost(stage: Stage) -> str:
    """The bill for one agent and for a full sweep, standard and batch."""
    sweep, sample = stage.large.run, stage.sizes.batch
    one = Shape(1, sweep.shape.tasks)
    standard = _spent(sweep)
    batch = [
        whole * batched / part
        for whole, batched, part in zip(
            standard, _spent(stage.unpaced(sample, "--tier", "batch")), _spent(sweep, sample), strict=True
        )
    ]
    bills = [
        (one, "standard", _spent(stage.unpaced(one)), f"the default budget, ${Settings.budget:.0f}"),
        (one, "batch", _spent(stage.unpaced(one, "--tier", "batch")), ""),
        (sweep.shape, "standard", standard, ""),
        (sweep.shape, "batch", batch, ""),
    ]
    rows = [
        (
            str(shape),
            tier,
            *(f"${usd:.2f}" for usd in (*bill, sum(bill))),
            f"${sum(bill) / shape.reports:.3f}",
            bar,
        )
        for shape, tier, bill, bar in bills
    ]
    note = (
        f"From the ledger, at OpenAI's list prices and four bytes a token. The judge writes {WORDS['race']} "
        f"words on each criterion and {WORDS['citations']} on each claim, after its reasoning."
    )
    if sample != sweep.shape:
        note += f" The last row is a {sample} run, scaled by those tasks' share of the standard bill."
    return table(("Size", "Tier", "RACE", "Citations", "Total", "A report", "Bar"), rows, note)


def _spent(run: Run, within: Shape | None = None) -> list[float]:
    return [run.one(_SPENT, purpose, (within or run.shape).tasks) for purpose in _PURPOSES]
