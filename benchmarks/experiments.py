"""The targets for learning, judged from the tables that the experiments print into the docs."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.text import table, table_line

DOCS = Path(__file__).parents[1] / "docs"
POPULATIONS = {  # its heading, and the most error as a share of the best baseline's
    "dilemma": ("Repeated prisoner's dilemma", 1),
    "speaker and listener": ("Speaker and listener", 0.5),
    "sumo": ("Sumo", 0.5),
}
METHOD = """## Learning

These experiments have commands of their own, and their figures stand with them, under
[transfer](transfer.md) and [the three populations](populations.md). The outcomes here are read from
those tables. A gain counts only if its whole 95% interval is above 0.
"""


def targets() -> Iterator[tuple[str, bool]]:
    """Each target, and whether it is met."""
    text = (DOCS / "transfer.md").read_text("utf-8")
    cloning, prior = (_numbers(text, f"| {method} |")[::2] for method in ("cloning", "prior"))
    yield "transfer: a tenth of cloning's gap in the obstacle grid", prior[2] <= cloning[2] / 10
    yield "transfer: half of cloning's gap over random layouts", prior[3] <= cloning[3] / 2
    yield "transfer: under 10 minutes", _numbers(text, "The full run takes")[0] < 10

    text = (DOCS / "populations.md").read_text("utf-8")
    for name, (heading, most) in POPULATIONS.items():
        own = text.partition(f"\n## {heading}\n")[2]
        error = _numbers(own, "its share of the best baseline's error")[0]
        yield f"{name}: at most {most} times the best baseline's error", error <= most
        for kind in ("offline", "online"):
            if name == "dilemma":
                share = _numbers(own, f"{kind}, share of the way to the best response")[0]
                yield f"{name}: {kind}, half of the way to the best response", share >= 0.5
            else:
                gain, spread = _numbers(own, f"{kind} minus unconditioned")
                yield f"{name}: {kind}, a gain against the test agents", gain > spread
        seconds = _numbers(text, f"| [{name.capitalize()}]")[-1]
        yield f"{name}: under 20 minutes", seconds < 20 * 60


def render() -> str:
    lines = [table_line([name, "met" if is_met else "**missed**"]) for name, is_met in targets()]
    return f"{METHOD}\n{table('target, outcome', lines)}\n"


def _numbers(text: str, label: str) -> list[float]:
    """The numbers in the rest of the line, where the label first stands."""
    rest = text[text.index(label) + len(label) :].partition("\n")[0]
    return list(map(float, re.findall(r"-?\d+(?:\.\d+)?", rest)))
