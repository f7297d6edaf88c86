"""The survey's stored results, and its part of the performance page."""

import inspect
import json
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from benchmarks.survey import AREAS, NEAR, Job, area, jobs_of
from benchmarks.survey.measure import CAP, Cell, measure
from benchmarks.text import figure, table, table_line

RESULTS = Path(__file__).parents[1] / "results" / "survey"
FIXED_COST = 0.01  # seconds
Shapes = dict[str, list[Cell]]

INTRODUCTION = f"""## The survey

Every public function and command runs at three sizes, on games of eleven shapes: the standard game,
a grid, a long chain, dense transitions, 5 players, one player with 1,000 actions, γ = 0.9999,
unrounded floats, large denominators, and a pure and a mixed equilibrium. A size counts the standard
game's states, and the other shapes are scaled to about as many entries. Jobs that take no Markov
game have shapes of their own. Times are CPU seconds on one core, and a call is stopped at {CAP} s.

*Times* are for the first shape, at the three sizes. *Growth* is from the usual size to ten times
that, and *memory* is the most that the call adds there; both are for the worst shape. *Over floor*
is our time over the floor's at the largest size, so less is better: for the first shape, then for
the worst. `benchmarks/results/survey/` holds every cell.

An exact answer has more numbers in a larger game, and each has more digits, so its length grows a
hundredfold. With unrounded floats or large denominators those digits are most of the work, and
they are behind most growth near 100x. Searches for all equilibria grow exponentially.

A small call is mostly fixed cost: checking its arguments, and a few hundred small NumPy operations.
Any job that is ever both {NEAR} times its floor and {FIXED_COST * 1000:.0f} ms above it,
or that is stopped, has its reason below its table.
"""


def cells_of(name: str, job: str = "", shape: str = "") -> Iterator[tuple[str, str, list[Cell]]]:
    """Measures an area, or the jobs and shapes with this text in their names, and prints it."""
    pairs = [
        (each.name, kind)
        for each in jobs_of(name).values()
        for kind in each.shapes
        if job in each.name and shape in kind
    ]
    for pair, cells in zip(pairs, measure(name, pairs)):
        print(*pair, *map(_describe, cells), sep=" | ", flush=True)
        yield *pair, cells


def record(name: str, machine: str) -> None:
    def rounded(cell: Cell) -> list[object]:
        return [float(f"{x:.3g}") if isinstance(x, float) else x for x in astuple(cell)]

    lines = [
        json.dumps([job, shape, list(map(rounded, cells))], ensure_ascii=False)
        for job, shape, cells in cells_of(name)
    ]
    head = json.dumps({"machine": machine, "cell": list(Cell.__annotations__)})
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.jsonl").write_text("\n".join([head, *lines, ""]), "utf-8")


def stored(name: str) -> tuple[str, dict[str, Shapes]]:
    """The machine, and the cells by job and shape."""
    head, *lines = map(json.loads, (RESULTS / f"{name}.jsonl").read_text("utf-8").splitlines())
    jobs: dict[str, Shapes] = {}
    for job, shape, cells in lines:
        jobs.setdefault(job, {})[shape] = [Cell(*each) for each in cells]
    return head["machine"], jobs


def needs_reason(shapes: Shapes) -> bool:
    return any(
        cell.seconds is None or cell.seconds > max(NEAR * cell.floor, cell.floor + FIXED_COST)
        for cells in shapes.values()
        for cell in cells
    )


def render() -> str:
    machines = dict.fromkeys(stored(name)[0] for name in AREAS)
    return "\n".join([INTRODUCTION, f"Measured on {'; '.join(machines)}.\n", *map(_section, AREAS)])


def _section(name: str) -> str:
    jobs, reasons, lines = jobs_of(name), {}, []
    for job, shapes in stored(name)[1].items():
        note = ""
        if needs_reason(shapes):
            note = str(reasons.setdefault(jobs[job].reason, len(reasons) + 1))
        lines.append(table_line([*_summary(jobs[job], shapes), note]))
    body = table("job, sizes, times (s), growth, memory, floor, over floor, worst, why", lines)
    notes = "".join(f"{number}. {reason}\n" for reason, number in reasons.items())
    method = inspect.getdoc(area(name))
    return f"### {area(name).TITLE}\n\n{method}\n\n{body}\n" + f"\n{notes}" * bool(notes)


def _summary(job: Job, shapes: Shapes) -> list[str]:
    first, timed = next(iter(shapes.values())), [c for c in shapes.values() if c[-1].seconds]
    growth = max(
        (cells[-1].seconds / cells[-2].seconds for cells in timed if cells[-2].seconds),
        default=None,
    )
    memory = max((cells[-1].megabytes for cells in timed), default=None)
    worst = max(shapes, key=lambda shape: _distance(shapes[shape][-1]))
    stopped = [shape for shape, cells in shapes.items() if cells[-1].stopped]
    outcomes: dict[str, list[str]] = {}
    for shape in stopped or [worst]:
        outcomes.setdefault(_over_floor(shapes[shape][-1]), []).append(shape)
    return [
        job.name,
        f"{' / '.join(f'{cell.size:,}' for cell in first)} {job.unit}",
        " / ".join(figure(cell.seconds) if cell.seconds else "none" for cell in first),
        "" if growth is None else f"{figure(float(f'{growth:.2g}'))}x",
        "" if memory is None else f"{max(memory, 1):,.0f} MB",
        job.floor.name,
        _over_floor(first[-1]),
        "; ".join(
            f"{names[0] if len(names) == 1 else f'{len(names)} shapes'}: {outcome}"
            for outcome, names in outcomes.items()
        ),
    ]


def _distance(cell: Cell) -> float:
    return cell.seconds / max(cell.floor, 1e-6) if cell.seconds else 0


def _over_floor(cell: Cell) -> str:
    return cell.stopped or f"{figure(float(f'{_distance(cell):.2g}'))}x"


def _describe(cell: Cell) -> str:
    if cell.stopped:
        return f"{cell.size}: {cell.stopped}"
    return (
        f"{cell.size}: {figure(cell.seconds)} s, {_over_floor(cell)} floor, {cell.megabytes:.0f} MB"
    )
