"""docs/performance.md, written from the stored results."""

import json
import os
import platform
from pathlib import Path

from benchmarks.harness import Row

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
INTRODUCTION = """# Performance

`python -m benchmarks` measures everything here and rewrites this page; `python -m benchmarks SUITE`
does one section. Times are the best of a few runs, with each peer in the same run. The ratio is
the peer's figure over ours, so above 1 mairl is ahead. Peers install with
`pip install --group peers`, unless a section says otherwise.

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


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"


def line(row: Row) -> str:
    theirs = ratio = target = ""
    if row.theirs is not None:
        more = "over " * row.capped
        theirs = f"{more}{figure(row.theirs)} {row.unit}"
        ratio = f"{more}{figure(row.theirs / row.ours)}x" if row.ours else ""
    if row.target is not None:
        wanted = (
            f"{figure(row.target)}x" if row.target >= 1 else f"within {figure(1 / row.target)}x"
        )
        if row.theirs is None:
            target = f"{wanted}: peer not installed"
        else:
            target = f"{wanted}: {'met' if row.theirs >= row.target * row.ours else '**missed**'}"
    cells = [row.job, f"{figure(row.ours)} {row.unit}", row.peer, theirs, ratio, target, row.note]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def render() -> str:
    sections = [INTRODUCTION]
    for path in sorted((HERE / "results").glob("*.json")):
        result = json.loads(path.read_text())
        head = [
            "| job | mairl | peer or floor | theirs | ratio | target | note |",
            "| --- " * 7 + "|",
        ]
        table = "\n".join(head + [line(Row(**row)) for row in result["rows"]])
        measured = f"Suite `{path.stem}`, on {result['machine']}."
        sections.append(f"## {result['title']}\n\n{result['method']}\n\n{measured}\n\n{table}\n")
    return "\n".join(sections)
