"""What `compare` finds, as records and as tables."""

from collections.abc import Iterator

from msgspec import Struct

from drb_async.metrics.measure import Figure
from drb_async.results.baseline import BY_MERIT, BY_SIGN, direction, is_telling
from drb_async.results.display import NOTHING, Table, bounds, counted, interval, number, some, table
from drb_async.results.records import Difference, Estimate
from drb_async.results.verdict_agreement import AGREEMENT, VerdictAgreement

_TASKS_SHOWN = 5
_BY_CHANCE = "maybe: the interval leaves out 0, but with few tasks or many figures that happens by chance."
_LEGEND = "Shift: B minus A. 95%: its interval. tied: it may be chance. leaderboard.md explains each figure."


class Shift(Struct, frozen=True):
    suite: str
    measure: str
    figure: str
    agent_a: str
    agent_b: str
    tasks: int  # finished in both runs
    watched: bool  # a significant fall makes the comparison `worse`
    a: Estimate
    b: Estimate
    change: Difference  # B less A


class TaskShifts(Struct, frozen=True):
    """The tasks on which B's agent won and lost by the headline: each id and B less A, the largest first."""

    suite: str
    measure: str
    agent_a: str
    agent_b: str
    won: tuple[tuple[str, float], ...]
    lost: tuple[tuple[str, float], ...]


class Correlation(Struct, frozen=True):
    """Spearman's, of the headline figure in the two runs."""

    suite: str
    measure: str
    agents: int
    of_agents: float | None
    reports: int
    of_reports: float | None


class Comparison(Struct, frozen=True):
    a: str
    b: str
    worse: bool  # some agent is significantly worse in B
    shifts: tuple[Shift, ...]
    tasks: tuple[TaskShifts, ...]
    correlations: tuple[Correlation, ...]
    verdicts: VerdictAgreement | None  # on the reports that are the same in both runs
    notes: tuple[str, ...]
    titles: dict[str, str]  # by measure
    figures: dict[str, dict[str, Figure]]  # by measure: what each one means

    @property
    def tables(self) -> list[Table]:
        found = [_verdicts(self.verdicts)] if self.verdicts and self.verdicts.confusion else []
        found += [self._correlations()] * (self.a != self.b)
        found += [self._shifts(one) for one in self.correlations]
        return found

    @property
    def conclusion(self) -> str:
        moved = {_direction(shift) for shift in self.shifts if shift.watched}
        if self.worse:
            return (
                f"B is worse than A{' on some figures, and better on others' if 'better' in moved else ''}."
            )
        return (
            "B is better than A." if "better" in moved else "On these tasks, B cannot be told apart from A."
        )

    def _name(self, of: Correlation) -> str:
        both = len({one.suite for one in self.correlations}) > 1
        return self.titles[of.measure] + (f", {of.suite} tasks" if both else "")

    def _correlations(self) -> Table:
        rows = (
            (self._name(c), _decimal(c.of_agents), str(c.agents), _decimal(c.of_reports), str(c.reports))
            for c in self.correlations
        )
        columns = ("Metric", "Order of agents", "Agents", "Order of reports", "Reports")
        return table(
            "Rank correlation",
            columns,
            rows,
            ["Order: Spearman's correlation. 1 is the same order in A and in B, and 0 is no relation."],
        )

    def _shifts(self, of: Correlation) -> Table:
        """Several agents get their watched figures. One pair gets every figure, and its tasks."""
        own = [s for s in self.shifts if (s.suite, s.measure) == (of.suite, of.measure)]
        shown = [s for s in own if s.watched]
        if of.agents == 1:
            both = {s.figure: (s.a.value, s.b.value) for s in own}
            shown = [s for s in own if s.watched or is_telling(s.figure, self.figures[s.measure], both)]
            shown = [s for s in shown if s.watched or both[s.figure] != (0, 0)]
        rows = []
        for s in shown:
            figure = self.figures[s.measure][s.figure]
            agent = s.agent_a if s.agent_a == s.agent_b else f"{s.agent_a} → {s.agent_b}"
            values = (
                number(s.a.value, figure),
                number(s.b.value, figure),
                number(s.change.value, figure, "+"),
            )
            rows.append(
                (agent, figure.title, *values, interval(s.change, figure), str(s.tasks), _direction(s))
            )
        columns = ("Agent", "Figure", "A", "B", "Shift", "95%", "Tasks", "B is")
        last = of is self.correlations[-1]
        by_chance = [_BY_CHANCE] if any(map(_may_be_chance, shown)) else []
        runs = [f"A is {self.a} and B is {self.b}."] * (self.a != self.b)
        closing = [_LEGEND, *runs, *self.notes, self.conclusion] if last else []
        title, notes = f"{self._name(of)}: from A to B", [*by_chance, *closing]
        if of.agents > 1:
            return table(title, columns, rows, notes, labels=2)
        notes = [*self._tasks(of), *notes]
        return table(f"{title} ({rows[0][0]})", columns[1:], (row[1:] for row in rows), notes)

    def _tasks(self, of: Correlation) -> Iterator[str]:
        [tasks] = (one for one in self.tasks if (one.suite, one.measure) == (of.suite, of.measure))
        headline = next(iter(self.figures[of.measure].values()))
        for verb, own in (("won", tasks.won), ("lost", tasks.lost)):
            listed = some((f"{id} ({number(gap, headline, '+')})" for id, gap in own), _TASKS_SHOWN)
            yield f"B {verb} {counted(len(own), 'task')}" + (f": {listed}." if own else ".")


def _may_be_chance(shift: Shift) -> bool:
    return not shift.change.significant and (shift.change.low or 0) * (shift.change.high or 0) > 0


def _direction(shift: Shift) -> str:
    words = BY_MERIT if shift.watched else BY_SIGN
    if _may_be_chance(shift):
        return f"maybe {words[(shift.change.value or 0) > 0]}"
    return direction(shift.change, words)


def _verdicts(found: VerdictAgreement) -> Table:
    share = found.agreement
    within = f" (95%: {interval(share, AGREEMENT)})" if bounds(share) else ""
    return table(
        f"Verdicts on {counted(found.reports, 'report')}",
        ("A \\ B", *next(iter(found.confusion.values()))),
        ((label, *(f"{n:,}" for n in row.values())) for label, row in found.confusion.items()),
        [
            f"With partial read as supported, {number(share.value, AGREEMENT)}% "
            f"of {counted(share.out_of, 'claim')} agree{within}; Cohen's kappa is {_decimal(found.kappa)}. "
            f"Claims with no counterpart: {found.only_in_a:,} in A, {found.only_in_b:,} in B."
        ],
    )


def _decimal(value: float | None) -> str:
    return NOTHING if value is None else f"{value:z.2f}"
