"""`plan`."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import astuple

from drb_async.api.running import preflight
from drb_async.cli.screen import download_bar, duration, print_json, show
from drb_async.config import load_settings
from drb_async.metrics.registry import title_of
from drb_async.reports.parallel import in_parallel
from drb_async.results.display import Table, counted, table
from drb_async.results.records import Power
from drb_async.settings import Settings
from drb_async.sweep.plan import Plan, Range


def plan(options: dict[str, Any]) -> int:
    as_json = options.pop("json", False)
    settings = load_settings(options)
    with download_bar() as bar:
        made = preflight(settings, on_download=bar, mapped=in_parallel)
    if as_json:
        print_json(made)
        return 0
    show(*made.problems or ["No problems in the input."])
    if made.power:
        show(_needs(made.power), "")
    if not made.reports_left:
        show(f"All {counted(made.reports, 'report')} are finished, so `run` would cost nothing.")
        return 0
    columns = ("Agent", "Reports", "Claims", "Inherited", "No source", "Uncited", "Bare")
    rows = [(agent, *(f"{n:,}" for n in astuple(counts))) for agent, counts in made.agents.items()]
    note = (
        "Inherited: claims that take the next citation in their paragraph. No source: markers such as [3] "
        "with no URL. Uncited: listed sources that nothing cites. Bare: reports with no citation."
    )
    show(table("Still to evaluate", columns, rows, [note]), "")
    if made.urls:
        hosts = ", ".join(f"{host} ({count:,})" for host, count in made.busiest_hosts)
        busiest = f" Busiest hosts: {hosts}." if hosts else ""
        show(f"{counted(made.urls, 'distinct URL')}, {made.urls_to_fetch:,} of them still to fetch.{busiest}")
    show(*made.notices, short_form(made, settings), "These ranges are estimates.")
    return 0


def _needs(power: Power) -> Table:
    def tasks(size: int | None) -> str:
        return f"{size:,}" if size else f"over {power.simulated_tasks:,}"

    rows = ((need.shown, tasks(need.usual_tasks), tasks(need.most_tasks)) for need in power.needs)
    note = f"Simulated. On a task, two agents' scores differ with a standard deviation of {power.shown}."
    note += "" if power.paired else " That is guessed from one agent's scores, and probably too high."
    note += " Each column gives the tasks after which that many runs have decided."
    title = f"{power.title}: tasks that --until-decided needs to find a gain"
    return table(title, ("Gain", "Half of the runs", "Nine in ten"), rows, [note], labels=0)


def short_form(plan: Plan, settings: Settings) -> str:
    lines = [f"{title_of(family)}: {judge}" for family, judge in plan.judges.items()]
    left = f"{plan.reports_left:,} of " if plan.reports_left < plan.reports else ""
    needs = [_span(plan.calls, lambda calls: f"{max(1, calls):,.0f}") + " calls"] if plan.calls.high else []
    if plan.calls.high or plan.dollars.high:
        needs.append(_span(plan.dollars, "${:,.2f}".format))
    else:
        # An estimate cannot foresee a second look at a page, or a page that only the paid reader can get.
        needs.append("no paid calls" if plan.free else "few paid calls, if any")
    needs.append("up to 24 h for each round of batches" if plan.batched else _span(plan.seconds, duration))
    work = f"{left}{counted(plan.reports, 'report')} on {counted(plan.tasks_left, 'task')}"
    lines.append(f"To do{', at most' * settings.until_decided}: {work}: {', '.join(needs)}.")
    if plan.dollars.high:
        spent = f" ({plan.spent_in_words()})" if plan.spent else ""
        covered = _span(plan.tasks_covered, "{:,.0f}".format)
        share = "all of it" if plan.tasks_covered.low == plan.tasks_left else f"{covered} of these tasks"
        lines.append(f"The budget of ${plan.budget:,.2f}{spent} covers {share}.")
        if plan.spent or settings.reuse:
            lines.append("It may cost less: a reply that is stored or submitted is not bought again.")
    return "\n".join(lines)


def _span(span: Range, spell: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys((spell(span.low), spell(span.high))))
