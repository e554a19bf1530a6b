"""Tasks with checklists in each format, and a judge that finds a criterion met if the report repeats it."""

import json
import re

from tests.fakes.study import write_jsonl

BLOCKED = {"title": "Rivers", "authors": ["A. Author"], "urls": ["https://www.example.org/papers/12/"]}


def judge(call):
    """Other calls get the fake's usual reply."""
    if "<criteria>" not in call.prompt or "<report>" not in call.prompt:
        return None
    report, criteria = call.prompt.split("<criteria>")
    passages = re.findall(r"<(\d+)>(.*)", report)
    reply = {}
    for number, criterion in re.findall(r"^(\d+)\. (?:\[fault\] )?(.*)", criteria, re.MULTILINE):
        found = {int(n): text for n, text in passages if criterion in text}
        is_blocked = "<blocked>" in report and any("papers/12" in text for text in found.values())
        verdict = "blocked" if is_blocked else "met" if found else "unmet"
        reply[number] = {"why": f"It is {verdict}.", "at": list(found), "verdict": verdict}
    return reply


def own_task(id, checklist):
    return {"id": id, "prompt": f"Question {id}?", "checklist": checklist}


def answer(id, *lines, prompt=None):
    return {"id": id, "prompt": prompt or f"Question {id}?", "article": "\n\n".join(["# Report", *lines])}


def draco_row(n):
    def section(title, *weighted):
        return {"title": title, "criteria": [{"id": c, "requirement": c, "weight": w} for c, w in weighted]}

    sections = [
        section("Facts", ("Names the Nile.", 6), ("Says it is dry.", -20)),
        section("Style", ("Is brief.", 2)),
    ]
    problem = f"Describe the delta of river number {n}."
    return {
        "id": f"uuid-{n}",
        "problem": problem,
        "answer": json.dumps({"sections": sections}),
        "domain": "Maps",
    }


def drb2_row(n, recall=("Names the Alps.", "Gives a height.")):
    rubric = {"info_recall": list(recall), "analysis": ["Gives a height."], "presentation": ["Is brief."]}
    content = {"task": f"Survey mountain {n}.", "rubric": rubric, "blocked": BLOCKED}
    prompt = f"Survey mountain {n}. Do not read Rivers."
    return {
        "id": f"task{n}+",
        "idx": n,
        "language": "en",
        "theme": "Maps",
        "prompt": prompt,
        "content": content,
    }


def researchrubrics_row(n):
    rubrics = [
        {"criterion": "Names a lake.", "weight": 2.0, "axis": "Explicit Criteria"},
        {"criterion": "Invents a fish.", "weight": -5.0, "axis": "Implicit Criteria"},
    ]
    return {"prompt": f"Blog about lake {n}.", "sample_id": f"ab{n}", "domain": "STEM", "rubrics": rubrics}


def set_up(study, tasks, **reports):
    """Returns the options that score the agents' reports on those tasks."""
    study.provider.answer = judge
    write_jsonl(study.folder / "tasks.jsonl", tasks)
    for agent, rows in reports.items():
        study.save(agent, rows)
    return {"tasks": "tasks.jsonl", "metrics": "rubric"}
