"""Every command and the options that it takes. Options named here by a string are fields of `Settings`."""

from dataclasses import dataclass, fields

from drb_async.settings import Settings


@dataclass(frozen=True)
class Argument:
    """One that only its command has. A name with dashes in front is an option; any other is positional."""

    name: str
    metavar: str  # empty for a flag
    help: str


@dataclass(frozen=True)
class Command:
    name: str
    handler: str  # "module:function" under cli/; it takes the options given and returns the exit status
    help: str
    options: tuple[str | Argument, ...]


_TABLES = ("providers", "hosts")  # of drb.toml
_ALL = tuple(field.name for field in fields(Settings) if field.name not in _TABLES)
_FIELDS = ("id_field", "prompt_field", "article_field", "sources_field")
_TIER = Argument("--tier", "standard|flex", "flex costs half as much and takes longer. Default: standard.")
_CALLS: tuple[str | Argument, ...] = ("deadline", _TIER, "price", "concurrency", "rpm", "tpm")
_JSON = Argument("--json", "", "Print JSON.")

COMMANDS = (
    Command("run", "run:run", "Score reports and rank the agents. Run it again to resume.", _ALL),
    Command(
        "check",
        "check:check",
        "Show what is wrong with one report, claim by claim.",
        (
            Argument("file", "FILE", "A report in any format, or - for standard input."),
            Argument("--all", "", "List every finding. Default: ten of each kind."),
            Argument(
                "--fail-under", "SHARE", "Exit with 1 if the grounded share is below this, such as 80%%."
            ),
            _JSON,
            Argument(
                "--out", "DIR", "Pages, verdicts and their bill are kept in DIR/check. Default: results."
            ),
            Argument("--budget", "USD", "The most that all checks in DIR may spend together. Default: 50."),
            *(
                "judge",
                "effort",
                "evidence",
                "local_model",
                "price",
                "deadline",
                "article_field",
                "sources_field",
            ),
            *(
                "sources",
                "pages",
                "offline",
                "fetcher",
                "host_rps",
                "page_timeout",
                "allow_private_hosts",
                "refetch",
            ),
        ),
    ),
    Command("plan", "plan:plan", "Check the input, and estimate cost and time. It is free.", (*_ALL, _JSON)),
    Command("doctor", "doctor:doctor", "Test your keys, judges and network, for under ten cents.", _ALL),
    Command("status", "status:status", "Show a run's progress and spending.", ("out", _JSON)),
    Command(
        "settle",
        "status:settle",
        "Correct the recorded spending with your real bill.",
        (Argument("billed", "USD", "All that the providers have billed for this --out."), "out"),
    ),
    Command(
        "serve",
        "serve:serve",
        "Score over HTTP, with one budget for many training processes.",
        (
            Argument(
                "--host", "ADDRESS", "Where to listen. Default: 127.0.0.1. Any other needs DRB_SERVE_TOKEN."
            ),
            Argument("--port", "N", "0 takes any free port. Default: 8765."),
            Argument("--reward", "FORMULA", "Your own reward, such as 'quality * sqrt(grounding)'."),
            *("out", "metrics", "benchmark", "tasks", "judge", "race_judge", "rubric_judge"),
            *("effort", "race_effort", "rubric_effort", "evidence", "local_model", "budget"),
            *(
                _TIER,
                "price",
                "concurrency",
                "rpm",
                "tpm",
                "timeout",
                "fetcher",
                "pages",
                "sources",
                "offline",
            ),
            *("host_rps", "page_timeout", "robots", "allow_private_hosts", "chromium", "reuse"),
        ),
    ),
    Command(
        "report",
        "outputs:report",
        "Show a run's results, and write its output files again.",
        (
            Argument("--all", "", "Print every ranking with all its columns. Default: only the main scores."),
            *("out", "combined", "baseline"),
        ),
    ),
    Command(
        "extract", "text:extract", "Print the cited claims of reports, as JSON lines.", ("reports", *_FIELDS)
    ),
    Command("clean", "text:clean", "Print reports without their citations.", ("reports", *_FIELDS)),
    Command(
        "export-pages",
        "outputs:export_pages",
        "Print the pages that a run fetched, for use with --pages.",
        ("out",),
    ),
    Command(
        "import",
        "outputs:import_results",
        "Import results from DeepResearch Bench's own harness.",
        (
            Argument("source", "DIR", "The harness's results folder, or its checkout."),
            "out",
            Argument("--judge", "MODEL", "The model that judged the citations. Default: unknown."),
            Argument("--race-judge", "MODEL", "The model that scored RACE. Default: unknown."),
            "benchmark",
        ),
    ),
    Command(
        "generate",
        "generate:generate",
        "Write reports with your own agent, or a model with web search.",
        (
            Argument("--agent", "MODULE:NAME", "Your function, which takes a prompt and returns a report."),
            Argument("--command", "LINE", "Your program, which reads a prompt and prints a report."),
            Argument("--model", "MODEL", "openai:MODEL with web search, or compatible:MODEL on your server."),
            Argument(
                "--name", "NAME", "What to call your own agent. Default: from its function, file or model."
            ),
            Argument(
                "--depth",
                "LIST",
                "The most tool calls per report. 2,10,50 makes three agents. Default: 10.",
            ),
            Argument("--effort", "LEVEL", "The model's reasoning effort. Default: medium."),
            Argument("--to", "DIR", "The folder for the reports. Default: reports."),
            *("tasks", "benchmark", "ids", "topics", "language", "limit", "out", "budget", *_CALLS),
            Argument("--timeout", "SECONDS", "The time that one report may take. Default: 3600."),
        ),
    ),
    Command(
        "compare",
        "agreement:compare",
        "Compare two runs: two judges, or two versions of an agent.",
        (
            Argument("a", "A", "The --out of the first run."),
            Argument("b", "B", "The --out of the second run. Shifts are from A to B."),
            Argument("--agent-a", "NAME", "Compare only this agent of A. Default: all, paired by name."),
            Argument("--agent-b", "NAME", "The agent of B to compare it with. Default: the same name."),
            Argument("--fail-if-worse", "", "Exit with 1 if an agent is significantly worse in B."),
            _JSON,
        ),
    ),
    Command(
        "sample",
        "agreement:sample",
        "Export random claims or criteria, for you to label.",
        (
            Argument("file", "FILE", "The CSV file to write."),
            "out",
            Argument("--criteria", "", "Criteria of checklists, in place of claims."),
            Argument("--size", "N", "How many rows. Default: 200."),
            Argument("--seed", "N", "Another number draws another sample. Default: 0."),
        ),
    ),
    Command(
        "calibrate",
        "agreement:calibrate",
        "Measure how well a judge agrees with your labels.",
        (
            Argument(
                "file",
                "FILE",
                "JSONL, JSON or CSV rows of claim, source and label; or of criterion, report and label.",
            ),
            Argument(
                "--out", "DIR", "Verdicts and their bill are kept in DIR/calibration. Default: results."
            ),
            *("judge", "effort", "evidence", "local_model"),
            Argument("--limit", "N", "Judge only this many rows, drawn at random."),
            Argument(
                "--budget", "USD", "The most that all calibrations in DIR may spend together. Default: 50."
            ),
            *_CALLS,
            "timeout",
        ),
    ),
)
