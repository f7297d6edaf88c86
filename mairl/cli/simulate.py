"""`mairl simulate`: write a seeded log of play."""

from argparse import ArgumentParser, Namespace

from mairl.cli import common
from mairl.cli.report import Report


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser, policy=True)
    parser.add_argument("--episodes", metavar="N", required=True, help="how many to play")
    parser.add_argument(
        "-o", "--output", metavar="LOG.csv", required=True, help="also .csv.gz or .parquet"
    )
    parser.add_argument(
        "--steps", metavar="T", help="of an episode (default: stop with chance 1 - discount)"
    )
    parser.add_argument(
        "--start",
        metavar="STATE|uniform",
        action="append",
        help="begin here, not at the game's start; repeat it for several states",
    )
    parser.add_argument(
        "--tremble", metavar="P", default=0, help="the chance that a player acts at random"
    )
    parser.add_argument("--seed", metavar="S", default=0, help="default: 0")


def run(arguments: Namespace) -> Report:
    from mairl.logs.simulation import simulate

    problem = common.load_problem(arguments, needs=("policy",))
    common.refuse_to_overwrite(arguments.output, arguments)
    options = {key: getattr(arguments, key) for key in ("episodes", "steps", "tremble", "seed")}
    start = "uniform" if arguments.start == ["uniform"] else arguments.start
    log = simulate(problem.game, problem.policy, start=start, **options)
    log.save(arguments.output)
    return Report(
        f"Wrote {len(log):,} steps in {log.n_episodes:,} episodes to {arguments.output}.",
        {"output": arguments.output, "episodes": log.n_episodes, "steps": len(log)},
    )
