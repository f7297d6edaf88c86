"""How much extra is mutual cooperation worth to the subjects of Dal Bó and Fréchette (2011)?

    python examples/repeated_dilemma.py DF2011.csv

The data are `DF2011` of the R package stratEst, saved as CSV (CC BY 4.0, American Economic
Association). A row is one subject's view of one round, so every round is there twice.
"""

import argparse
import re
from pathlib import Path

import polars as pl

import mairl
from mairl.logs import Inference
from mairl.logs.ranges import span

GAME = Path(__file__).with_suffix(".toml")
BOUND = 200  # on any reward, in points; the largest paid was 50
PATIENCE = {"5": "1/2", "75": "3/4"}
COLUMNS = {
    "episode": ["id", "game"],
    "step": "period",
    "subject": "choice",
    "partner": "other.choice",
    "subject_id": "id",
}


def read_rounds(path: str) -> pl.DataFrame:
    """The file's rows, each with the state that the round before left."""
    try:
        rounds = pl.read_csv(Path(path).read_bytes()).sort("treatment", "id", "game", "period")
        last = (pl.col("choice") + pl.col("other.choice")).shift().over("id", "game")
        return rounds.with_columns(state=last.fill_null("start"))
    except (OSError, pl.exceptions.PolarsError) as error:
        raise mairl.InputError(f"{path}: {str(error).splitlines()[0]}") from None


def problem_of(treatment: str) -> mairl.Problem:
    if not (named := re.fullmatch(r"D(5|75)R(\d+)", treatment)):
        raise mairl.InputError(f"treatment {treatment!r}: expected a name such as D75R40")
    return mairl.load(GAME, patience=PATIENCE[named[1]], reward=named[2])


def analyse(rounds: pl.DataFrame, problem: mairl.Problem, resamples: int) -> Inference:
    """Only a row's own choice is counted; the partner's is counted in the partner's row."""
    return mairl.infer(
        rounds,
        problem,
        unknown=["bonus"],
        bound=BOUND,
        players=["subject"],
        columns=COLUMNS,
        symmetric={"cd": "dc"},
        both_views=True,
        resamples=resamples,
    )


def uniform_range(result: Inference, problem: mairl.Problem) -> tuple[float, float]:
    """The range from the sampling guarantee, which covers every bounded reward at once."""
    counts = result.estimate.counts
    slack = mairl.sampling.guarantee(counts, delta=0.05, bound=BOUND, rule="worst-row").policy
    played = problem.replace(policy=counts.estimated_policy())
    low, high = mairl.feasible_set(played, unknown=["bonus"], bound=BOUND, slack=slack).range(
        "bonus"
    )
    return float(low), float(high)


def count_cells(result: Inference) -> list[str]:
    seen = result.estimate.counts.actions[0]
    return [f"{row[0]}/{row.sum()}" for row in (seen.sum(axis=0), *seen)]


def fit_cells(result: Inference) -> list[str]:
    least, logit = result.least_slack, result.logit
    cells = [f"{least.value:.2f}", span(*least.parameters["bonus"], digits=3)]
    if least.intervals:
        cells[0] += f" ({span(*least.interval, digits=2)})"
        cells[1] += f" ({span(*least.intervals['bonus'], digits=3)})"
    if logit is None or logit.parameters["bonus"] is None:
        return [*cells, "-", "-", "-"]
    return [
        *cells,
        f"{logit.parameters['bonus']:.3g} ({span(*logit.intervals['bonus'], digits=3)})",
        f"{logit.precision:.2g} ({span(*logit.precision_interval, digits=2)})",
        f"{logit.explained:.0%}",
    ]


def range_cells(result: Inference, problem: mairl.Problem) -> list[str]:
    ranges = result.ranges
    own = "none" if ranges.empty else span(*ranges["bonus"], digits=3)
    if not ranges.empty and all(ranges.from_bound["bonus"]):
        own += " (uninformative)"
    low, high = uniform_range(result, problem)
    remark = " (uninformative)" * (high - low >= 2 * BOUND)
    return [own, span(low, high, digits=3) + remark]


def print_table(title: str, header: list[str], rows: dict[str, list[str]]) -> None:
    lines = [["treatment", *header], *([name, *cells] for name, cells in rows.items())]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"{title}\n")
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the path of DF2011.csv")
    parser.add_argument("--resamples", type=int, default=500, help="for the bootstrap")
    arguments, counts, fits, ranges = parser.parse_args(), {}, {}, {}
    try:
        for (name,), rounds in read_rounds(arguments.data).group_by(
            "treatment", maintain_order=True
        ):
            problem = problem_of(name)
            result = analyse(rounds, problem, arguments.resamples)
            counts[name] = [str(rounds["id"].n_unique()), *count_cells(result)]
            fits[name], ranges[name] = fit_cells(result), range_cells(result, problem)
    except mairl.InputError as error:
        parser.error(str(error))
    states = ["subjects", "all", "start", "cc", "cd", "dc", "dd"]
    print_table("Cooperation / choices, by the last round's outcome", states, counts)
    header = ["least slack", "its bonus", "logit bonus", "precision", "explained"]
    kind = "bootstrap" if arguments.resamples else "sandwich"
    print_table(f"Best fits, in points (95% {kind} intervals, clustered by subject)", header, fits)
    print_table(
        f"Guaranteed 95% ranges of the bonus, if all play one equilibrium and |reward| <= {BOUND}",
        ["from the log", "from the sampling guarantee"],
        ranges,
    )
    print(
        "Uninformative: the range is all that the bound allows, as these counts are too few.\n"
        "A range from the log can also be narrow because one equilibrium barely fits the play;\n"
        "where the least slack is well above 0, go by the fits."
    )


if __name__ == "__main__":
    main()
