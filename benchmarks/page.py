"""docs/performance.md, written from the stored results."""

import ast
import json
import os
import platform
from pathlib import Path
from typing import Any

from benchmarks import experiments
from benchmarks.harness import Row
from benchmarks.survey import report
from benchmarks.text import figure, table, table_line

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
README = HERE.parent / "README.md"
ORDER = [
    "certify",
    "files",
    "feasible",
    "equilibria",
    "markov",
    "sampling",
    "logs",
    "claims",
    "teaching",
]
HEADLINES = [  # suite, job, peer
    ("certify", "exact gap, 72 states", "Storm"),
    ("certify", "exact gap, 1,000 states", "FLINT"),
    ("certify", "float gap, 100,000 states", "QuantEcon"),
    ("feasible", "certified optimum, 300 states", "QSopt-ex"),
    ("equilibria", "all extreme, 16x16, seed 0", "lrsnash"),
    ("markov", "one stationary equilibrium, 20 states", "sGameSolver"),
    ("teaching", "conditions, 30 states", "SymPy DomainMatrix"),
]
INTRODUCTION = """# Performance

`python -m benchmarks` measures everything here and rewrites this page, in about half an hour;
`python -m benchmarks PART` does one section. The suites hold the targets and the races against
peers. [The survey](#the-survey) then times every public function and command.

In the suites, times are the best of a few runs, with each peer in the same run. The ratio is the
peer's figure over ours, so above 1 mairl is ahead. Peers install with `pip install --group peers`,
unless a section says otherwise.

The *standard game* has two players with four actions each, three random successors per joint
action with probabilities in tenths, integer rewards from -9 to 9, full-support policies in
twelfths, and γ = 9/10.
"""


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next(
        (line.partition(": ")[2] for line in lines if "model name" in line), platform.machine()
    )
    return f"{os.cpu_count()} cores of {model}, Python {platform.python_version()}"


def is_met(row: Row) -> bool | None:
    if row.target is None or row.theirs is None:
        return None
    return row.theirs >= row.target * row.ours


def ratio(row: Row) -> str:
    if row.theirs is None or not row.ours:
        return ""
    return f"{'over ' * row.capped}{figure(row.theirs / row.ours)}x"


def line(row: Row) -> str:
    theirs = "" if row.theirs is None else f"{'over ' * row.capped}{figure(row.theirs)} {row.unit}"
    target = ""
    if row.target is not None:
        wanted = (
            f"{figure(row.target)}x" if row.target >= 1 else f"within {figure(1 / row.target)}x"
        )
        outcome = {True: "met", False: "**missed**", None: "peer not installed"}[is_met(row)]
        target = f"{wanted}: {outcome}"
    ours = f"{figure(row.ours)} {row.unit}"
    return table_line([row.job, ours, row.peer, theirs, ratio(row), target, row.note])


def results() -> dict[str, dict[str, Any]]:
    stored = {path.stem: json.loads(path.read_text()) for path in (HERE / "results").glob("*.json")}
    order = sorted(
        stored, key=lambda name: (ORDER.index(name) if name in ORDER else len(ORDER), name)
    )
    return {
        name: stored[name] | {"rows": [Row(**row) for row in stored[name]["rows"]]}
        for name in order
    }


def render() -> str:
    sections, rows = [], []
    for name, result in results().items():
        rows += result["rows"]
        method = ast.get_docstring(ast.parse((HERE / "suites" / f"{name}.py").read_text("utf-8")))
        heads = "job, mairl, peer or floor, theirs, ratio, target, note"
        measured = f"Suite `{name}`, on {result['machine']}."
        body = table(heads, list(map(line, result["rows"])))
        sections.append(f"## {result['title']}\n\n{method}\n\n{measured}\n\n{body}\n")
    outcomes = [(f"{row.job}, against {row.peer}", is_met(row)) for row in rows]
    outcomes = [each for each in (*outcomes, *experiments.targets()) if each[1] is not None]
    missed = [f"- {name}\n" for name, outcome in outcomes if not outcome]
    tally = f"Of {len(outcomes)} targets, {len(outcomes) - len(missed)} are met."
    summary = "".join([tally, " These are missed:\n" * bool(missed), "\n", *missed])
    return "\n".join([INTRODUCTION, summary, *sections, experiments.render(), report.render()])


def with_headlines(readme: str) -> str:
    """The README, with its table of headline figures brought up to date."""
    lines, stored = [], results()
    for suite, job, peer in HEADLINES:
        row = next(
            r for r in stored[suite]["rows"] if r.job.startswith(job) and r.peer.startswith(peer)
        )
        lines.append(table_line([row.job, f"{figure(row.ours)} {row.unit}", row.peer, ratio(row)]))
    before, marked = readme.split("<!-- headlines -->\n")
    after = marked[marked.index("<!-- end -->") :]
    return f"{before}<!-- headlines -->\n{table('job, mairl, peer, times faster', lines)}\n{after}"
