"""`mairl sample`: draw from a game and its policy until the guarantee holds."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict, replace
from typing import Any

from mairl import files
from mairl.cli import common
from mairl.cli.report import UNDECIDED, YES, Report
from mairl.sampling import Run, Simulator, adaptive_sampling, plan, uniform_sampling
from mairl.sampling.planner import least_probability
from verify.errors import InputError
from verify.names import listed
from verify.numbers import for_people
from verify.problem import Problem

_STOPS = {
    "budget": "the budget is spent; --save and --resume let a run go on",
    "limit": "it would take more than 1e15 draws from one row or state",
    "printed rule": "the printed rule claims the target here, but that claim is not sound",
}


def add_arguments(parser: ArgumentParser) -> None:
    common.add_file(parser, policy=True)
    add = parser.add_argument
    add("--epsilon", metavar="E", help="the Nash gap to guarantee")
    add("--delta", metavar="D", required=True, help="the chance that the guarantee fails")
    add("--bound", metavar="B", default=1, help="cover all rewards with |R| <= B (default: 1)")
    add("--method", choices=("adaptive", "uniform"), help="where to sample (default: adaptive)")
    add("--rule", choices=("occupancy", "worst-row", "printed"), help="when to stop")
    add("--pi-min", metavar="P", help="for the printed rule (default: the policy's least chance)")
    add("--seed", metavar="N", help="default: 0")
    add("--budget", metavar="N", help="draw at most N samples in all")
    add("--save", metavar="RUN.json", help="write the run after every round")
    add("--resume", metavar="RUN.json", help="go on from a saved run")
    add("-o", "--output", metavar="GAME", help="write the estimates, with the file's reward")
    add("--plan", action="store_true", help="only forecast the samples that each rule needs")


def run(arguments: Namespace) -> Report:
    problem = common.load_problem(arguments, needs=() if arguments.plan else ("policy",))
    options = {key: getattr(arguments, key) for key in ("epsilon", "delta", "bound")}
    if arguments.plan:
        return _plan(problem, arguments, options)
    for output in filter(None, (arguments.save, arguments.output)):
        common.refuse_to_overwrite(output, arguments)
    if arguments.output and arguments.output in (arguments.save, arguments.resume):
        raise InputError(f"{arguments.output}: this is the saved run; choose another name for -o")
    options |= {key: getattr(arguments, key) for key in ("seed", "budget", "resume")}
    options |= {"rule": arguments.rule} if arguments.rule else {}
    if arguments.rule == "printed":
        if arguments.method == "adaptive":
            raise InputError("--rule printed samples uniformly; leave out --method adaptive")
        options["pi_min"] = arguments.pi_min or least_probability(problem.game, problem.policy)
    elif arguments.pi_min is not None:
        raise InputError("--pi-min: only --rule printed uses it")
    is_uniform = arguments.method == "uniform" or arguments.rule == "printed"
    sampler: Any = uniform_sampling if is_uniform else adaptive_sampling
    result = sampler(Simulator(problem.game, problem.policy), checkpoint=arguments.save, **options)
    if arguments.output:
        title = f"Estimated from {result.samples:,} samples"
        if result.unsampled_rows.any() or result.unsampled_states.any():
            title += "; unsampled rows are self-loops, and play in unsampled states is uniform"
        files.save(_estimate(problem, result, title), arguments.output)
    fell_short = result.target is not None and result.stopped_by in ("budget", "limit")
    return Report(
        lambda: _text(problem, result), lambda: _data(result), UNDECIDED if fell_short else YES
    )


def _estimate(problem: Problem, result: Run, title: str) -> Problem:
    """The estimated game and policy, with the file's reward in the parameters that it uses."""
    estimate = Problem(result.game, result.policy, problem.reward, title=title)
    if not problem.parameters or (reward := problem.template.reward) is None:
        return estimate
    parameters = {name: each for name, each in problem.parameters.items() if name in reward.names}
    definitions = {name: each for name, each in problem.definitions.items() if name in reward.names}
    template = replace(estimate.template, reward=reward)
    return Problem.from_template(template, parameters, definitions, title=title, game=result.game)


def _plan(problem: Problem, arguments: Namespace, options: dict[str, Any]) -> Report:
    if arguments.epsilon is None:
        raise InputError("--plan needs --epsilon")
    for option in ("budget", "save", "resume", "output"):
        if getattr(arguments, option) is not None:
            raise InputError(f"--plan only forecasts; leave out --{option}")
    seed, pi_min = arguments.seed or 0, arguments.pi_min
    forecast = plan(problem.game, problem.policy, seed=seed, pi_min=pi_min, **options)
    return Report(str(forecast), asdict(forecast))


def _text(problem: Problem, result: Run) -> str:
    game, counts, lines = problem.game, result.counts, [repr(result)]
    at_states = sum(counts.state_draws.tolist())
    lines.append(f"  {result.samples - at_states:,} next states and {at_states:,} expert actions")
    if unsampled := int(result.unsampled_rows.sum()):
        lines.append(
            f"  {unsampled:,} of {int(game.playable.sum()):,} rows were not sampled;"
            " the estimate holds self-loops there"
        )
    if names := [name for name, unseen in zip(game.states, result.unsampled_states) if unseen]:
        lines.append(f"  the expert was not seen in {listed(names)}; the estimate is uniform there")
    if problem.reward is not None and (size := abs(problem.reward).max()) > result.bound:
        lines.append(f"  the file's own reward reaches {for_people(size)}; --bound can cover it")
    if result.target is not None and not result.reached:
        lines.append(f"Target not reached: {_STOPS[result.stopped_by]}.")
    return "\n".join(lines)


def _data(result: Run) -> dict[str, Any]:
    keys = "samples epsilon target reached stopped_by delta bound method rule seed"
    game = result.counts.game
    return {key: getattr(result, key) for key in keys.split()} | {
        "epsilon_transitions": result.guarantee.transitions,
        "epsilon_policy": result.guarantee.policy,
        **files.policy_document(game, result.policy),
        "unsampled_rows": int(result.unsampled_rows.sum()),
        "unsampled_states": [
            s for s, unseen in zip(game.states, result.unsampled_states) if unseen
        ],
        "history": [{"samples": each.samples, "epsilon": each.epsilon} for each in result.history],
    }
