"""Splits the command line. Values stay strings: `load_settings` checks them as it checks drb.toml."""

import argparse
import ast
import inspect
from collections.abc import Sequence
from dataclasses import fields
from difflib import get_close_matches
from functools import cache
from itertools import pairwise
from typing import Any, Literal, NoReturn, get_args, get_origin

from drb_async.cli.commands import COMMANDS, Argument, Command
from drb_async.settings import Settings

PROGRAM = "python -m drb_async"
_FIELDS = {field.name: field for field in fields(Settings)}
# Each heading starts at this field of `Settings`.
_HEADINGS = {
    "id_field": "input",
    "agents": "selection",
    "protocol": "method",
    "budget": "money and speed",
    "fetcher": "pages",
    "refetch": "doing work again",
}
_METAVARS = {
    **dict.fromkeys(("out", "local_model", "reuse", "sources"), "DIR"),
    **dict.fromkeys(("tasks", "pages", "chromium"), "FILE"),
    **dict.fromkeys(("judge", "race_judge", "rubric_judge"), "MODEL"),
    **dict.fromkeys(("timeout", "page_timeout"), "SECONDS"),
    **dict.fromkeys(("effort", "race_effort", "rubric_effort"), "LEVEL"),
    "benchmark": "NAME|DIR",
    "budget": "USD",
    "deadline": "TIME",
    "cluster": "ADDRESS",
    "reference": "FILE|AGENT",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{message}\n`{self.prog} --help` lists what it takes.\n")


class _Once(argparse.Action):
    """Someone who names two judges expects both to judge."""

    def __call__(
        self, parser: argparse.ArgumentParser, given: Any, value: Any, flag: str | None = None
    ) -> None:
        if hasattr(given, self.dest):
            parser.error(
                f"{flag} is given twice, and a run has one such judge.\n"
                "For a second, run again with another --out and --reuse, and `compare` the two."
            )
        setattr(given, self.dest, value)


def parse(words: Sequence[str]) -> tuple[Command, dict[str, Any]]:
    """The command, and only the options that were given."""
    by_name = {command.name: command for command in COMMANDS}
    if not words or words[0] not in by_name:
        _without_command(words)
    command = by_name[words[0]]
    parser = command_parser(command, with_help=any(word in ("-h", "--help") for word in words))
    options, unknown = parser.parse_known_intermixed_args(words[1:])
    if unknown:
        parser.error(_no_such(unknown[0].partition("=")[0], _flags(command)))
    return command, vars(options)


def command_parser(command: Command, *, with_help: bool = True) -> argparse.ArgumentParser:
    positionals = [
        option.metavar if isinstance(option, Argument) else "[REPORTS...]"
        for option in command.options
        if option == "reports" or (isinstance(option, Argument) and not option.name.startswith("-"))
    ]
    parser = _Parser(
        prog=f"{PROGRAM} {command.name}",
        usage=" ".join(["%(prog)s", *positionals, "[OPTIONS]"]),
        description=command.help,
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=30),
    )
    group: Any = parser
    for option in command.options:
        if isinstance(option, Argument):
            shape: dict[str, Any] = (
                _one_value(option.metavar, option.name) if option.metavar else {"action": "store_true"}
            )
            parser.add_argument(option.name, help=option.help, **shape)
            continue
        if option in _HEADINGS and _HEADINGS.keys() <= {*command.options}:
            group = parser.add_argument_group(_HEADINGS[option])
        _add_setting(group, option, option_help(option) if with_help else "")
    return parser


def option_help(name: str) -> str:
    default = _FIELDS[name].default
    shown = f"{default:g}" if isinstance(default, float) else str(default)
    return _docstrings()[name] + (
        "" if default in (None, ()) or isinstance(default, bool) else f" Default: {shown}."
    )


def _add_setting(group: Any, name: str, help: str) -> None:
    kind, flag, help = _FIELDS[name].type, f"--{name.replace('_', '-')}", help.replace("%", "%%")
    members = (kind, *get_args(kind))
    if name == "reports":
        group.add_argument(name, nargs="*", metavar="REPORTS", help=help)
    elif bool in members:
        group.add_argument(flag, action=argparse.BooleanOptionalAction, help=help)
    elif any(get_origin(member) is tuple for member in members):
        group.add_argument(flag, action="append", metavar="LIST", help=help)
    else:
        choices = next(("|".join(get_args(m)) for m in members if get_origin(m) is Literal), "")
        metavar = _METAVARS.get(name) or choices or ("NAME" if str in members else "N")
        group.add_argument(flag, help=help, **_one_value(metavar, name))


def _one_value(metavar: str, name: str) -> dict[str, Any]:
    return {"metavar": metavar, "action": _Once if name.endswith("judge") else "store"}


@cache
def _docstrings() -> dict[str, str]:
    """Python keeps no docstring for a field, so they are read from the source."""
    (record,) = ast.parse(inspect.getsource(Settings)).body
    return {
        ast.unparse(field.target): ast.literal_eval(text.value)
        for field, text in pairwise(record.body)  # type: ignore[attr-defined]
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _flags(command: Command) -> list[str]:
    return [o.name if isinstance(o, Argument) else f"--{o.replace('_', '-')}" for o in command.options]


def _no_such(word: str, known: Sequence[str]) -> str:
    harness = {"--only_zh": "--language zh", "--only_en": "--language en", "--max_workers": "--concurrency"}
    close = [harness[word]] if word in harness else get_close_matches(word, known, 1)
    return f"{word!r} is not understood here." + (f" Did you mean {close[0]}?" if close else "")


def _without_command(words: Sequence[str]) -> NoReturn:
    parser = _Parser(prog=PROGRAM)
    if words and words[0] == "--version":
        from importlib.metadata import version

        print(f"drb_async {version('drb-async')}")
        parser.exit()
    if words and words[0] not in ("-h", "--help", "help"):
        parser.error(_no_such(words[0], [command.name for command in COMMANDS]))
    listed = "\n".join(f"  {command.name:<14}{command.help}" for command in COMMANDS)
    print(
        f"usage: {PROGRAM} COMMAND [OPTIONS]\n\n"
        f"Scores the reports of deep-research agents, and checks their citations.\n\n{listed}\n\n"
        f"Try `{PROGRAM} run --example`. Each command has its own --help.\n"
        "\nExit status:\n"
        "    0  complete\n"
        "    1  --fail-under or --fail-if-worse failed\n"
        "    2  a wrong option, input or key\n"
        "    3  stopped at the budget or the deadline, or out of credit\n"
        "    4  some work is unfinished: run the same command again\n"
        "  130  interrupted"
    )
    parser.exit(0 if words else 2)
