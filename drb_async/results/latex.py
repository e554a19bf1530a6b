"""leaderboard.tex: the headlines as a table for a paper."""

import re
from collections.abc import Iterator

from drb_async.results.display import NOTHING, bounds, number, plain
from drb_async.results.footnotes import method_notes
from drb_async.results.headlines import begun, cautions, headline, leaders, meanings
from drb_async.results.leaderboard import best_first, title_on
from drb_async.results.records import Board, Summary

_HEAD = "% Needs \\usepackage{booktabs}. Names in a script such as Chinese need XeLaTeX and a font for it.\n"
_ESCAPES = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    # After the end of a row, or a rule, these would be read as its options.
    **{char: f"{{{char}}}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "\ufffd": "?",
    "×": r"$\times$",
    NOTHING: r"\textendash{}",
}


def latex(summary: Summary) -> str:
    boards = filter(begun, summary.boards)
    return _HEAD + "".join(f"{line}\n" for board in boards for line in _table(summary, board))


def _table(summary: Summary, board: Board) -> Iterator[str]:
    rankings = begun(board)
    key = "Below each score is its 95% interval over tasks."
    if any(leaders(board, measure) for measure in rankings):
        key += " Bold: the best, and any that is not significantly worse (paired test, Holm's correction)."
    caption = [f"{title_on(summary, board, 'Scores')}.", key, *meanings(board), *cautions(board)]
    yield from (r"\begin{table}[t]", r"\centering\small")
    yield rf"\begin{{tabular}}{{l{'c' * len(rankings)}}}"
    yield r"\toprule"
    yield " & ".join(["Agent", *(_text(ranking.title) for ranking in rankings.values())]) + r" \\"
    yield r"\midrule"
    for agent in best_first(board):
        scores, intervals = zip(*(_cells(board, measure, agent) for measure in rankings), strict=True)
        yield " & ".join([f"{{{_text(agent)}}}", *scores]) + r" \\"
        if any(intervals):
            yield " & ".join(["", *intervals]) + r" \\[2pt]"
    yield from (r"\bottomrule", r"\end{tabular}")
    yield rf"\caption{{{_text(' '.join([*caption, *method_notes(summary)]))}}}"
    yield rf"\label{{tab:leaderboard-{board.suite}}}"
    yield r"\end{table}"


def _cells(board: Board, measure: str, agent: str) -> tuple[str, str]:
    found, figure = headline(board, measure, agent), board.rankings[measure].headline
    if found.value is None:
        return "--", ""
    score = number(found.value, figure)
    return (
        rf"$\mathbf{{{score}}}$" if agent in leaders(board, measure) else f"${score}$",
        rf"{{\scriptsize $[{', '.join(number(end, figure) for end in ends)}]$}}"
        if (ends := bounds(found))
        else "",
    )


def _text(words: str) -> str:
    escaped = plain(words).translate(str.maketrans(_ESCAPES))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would join into a dash
