"""What mends unfinished work, as the terminal and the viewer say it."""

from drb_async.errors import Cause

RUN_AGAIN = "Run the same command to go on. Nothing is bought twice."
# For a cause that is not here, running again is all that it takes.
REMEDIES: dict[str, str] = {
    Cause.BUDGET: "Run the same command with a higher --budget.",
    Cause.CREDIT: "Add credit to the account, then run again.",
    Cause.CREDENTIALS: "Correct the key or the model's name. `doctor` tests both.",
    Cause.UNUSABLE: "Choose another judge or effort, or mend its server.",
    Cause.STORAGE: "Free some disk space, then run again.",
    Cause.OFFLINE: "Give their text in --pages, or leave out --offline.",
    Cause.NETWORK: "Check the network and the proxy, then run again.",
    Cause.READER: "Run again, choose another --fetcher, or supply the page in --pages.",
    Cause.SITE: "Run again in ten minutes. A page that fails then is settled as dead or blocked.",
    Cause.REFUSED: "If it refuses again, choose another judge.",
    Cause.TOO_LONG: "Nothing is cut, so it takes a judge with a larger window.",
    Cause.CUT_OFF: "Lower the effort, or buy it again with --force and its --ids.",
    Cause.TOO_EXPENSIVE: "Shorten it, or raise --budget.",
    Cause.OWN_METRIC: "Correct the metric, then run again. run.log has each traceback.",
    Cause.INTERNAL: "Please report it, with the traceback in run.log.",
    "prompts_differ": "Give every agent's report the same prompt, then run again.",
    "no_row": "Import files that have these results.",
}
