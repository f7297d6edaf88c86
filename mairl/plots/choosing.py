"""`plot`: from a problem or a result to the picture that suits it."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

from mairl.files.disk import Location
from mairl.plots import canvas, curves, regions, responses, states
from mairl.teaching.explanations import as_problem
from verify.errors import InputError, quoted, unknown_name
from verify.game import Game
from verify.numbers import exact
from verify.problem import Problem
from verify.symbolic.conditions import Conditions, conditions
from verify.symbolic.model import as_field

KINDS = ("states", "region", "gap", "responses", "paths", "progress")
_OPTIONS = {  # that mean something for each kind
    "states": ("policy",),
    "region": ("policy", "unknown", "over", "bound", "assume", "concept", "from_start"),
    "gap": ("policy", "unknown", "over", "concept", "from_start", "executor"),
    "responses": ("policy", "state", "player"),
    "paths": ("policy",),
    "progress": (),
}


def plot(
    subject: Any,
    policy: Any = None,
    reward: Any = None,
    *,
    kind: str | None = None,
    unknown: Any = None,
    over: Any = None,
    bound: Any = None,
    assume: Any = (),
    concept: str = "nash",
    from_start: bool = False,
    state: Any = None,
    player: Any = None,
    axes: Any = None,
    output: Location | None = None,
    executor: Executor | None = None,
) -> Any:
    """Draw the subject on `axes` or a new figure, write it to `output` if given; return the axes.

    | subject                                      | kind        | picture                      |
    | a problem or game                            | "states"    | the state graph and policy   |
    | ... with two `unknown`, or a feasible set    | "region"    | where it is an equilibrium   |
    | ... with one `unknown`                       | "gap"       | the gap against it           |
    | a two-player one-shot game, or with `state`  | "responses" | best responses               |
    | a grid world and a policy, or a listed grid  | "paths"     | each agent's likeliest path  |
    | a sampling run, or a list of them            | "progress"  | the guarantee as samples grow|

    Conditions in one or two unknowns will do as a subject too. `over` is {name: (low, high)}.
    """
    if output is not None:
        canvas.picture_format(output)
    if isinstance(subject, Game | Problem):
        subject, reward = as_problem(subject, policy, reward), None
        unknown = None if unknown is None else as_field(subject, unknown).names
    elif isinstance(subject, Conditions):
        unknown, concept, from_start = subject.unknown, subject.concept, subject.from_start
    options = {"policy": policy, "unknown": unknown, "over": over, "bound": bound}
    options |= {"reward": reward, "state": state, "player": player, "executor": executor}
    given = [name for name, value in options.items() if value is not None]
    given += (
        ["assume"] * bool(assume) + ["from_start"] * from_start + ["concept"] * (concept != "nash")
    )
    kind = _kind(subject, kind, unknown, given)
    is_new = axes is None
    axes = canvas.new_axes(managed=output is None) if is_new else axes
    problem = subject.model.problem if isinstance(subject, Conditions) else subject
    asked: dict[str, Any] = {"concept": concept, "from_start": from_start}
    try:
        if kind == "states":
            states.draw(problem, axes, resize=is_new)
        elif kind == "responses":
            responses.draw(problem, axes, state, player)
        elif kind == "gap":
            curves.draw_gap(problem, axes, unknown[0], over, executor=executor, **asked)
        elif kind == "region":
            _draw_region(subject, axes, unknown, over, bound, asked | {"assume": assume})
        elif kind == "paths":
            _draw_paths(subject, policy, axes)
        else:
            curves.draw_progress(subject if isinstance(subject, Sequence) else [subject], axes)
    except BaseException as error:
        if is_new and output is None:  # or a notebook would show an empty frame
            from matplotlib import pyplot

            pyplot.close(axes.get_figure())
        if isinstance(error, OverflowError):
            raise InputError(
                "plot: the numbers are too large to draw; change their units"
            ) from None
        raise
    if output is not None:
        canvas.save(axes, output)
    return axes


def _kind(subject: Any, asked: str | None, unknown: Any, given: list[str]) -> str:
    possible = _possible_kinds(subject, unknown, given)
    if asked is not None and asked not in KINDS:
        raise unknown_name("kind", asked, KINDS, "plot")
    if asked in ("region", "gap") and asked not in possible and isinstance(subject, Problem):
        count = "two parameters" if asked == "region" else "one parameter"
        raise InputError(f"plot: a picture of the {asked} needs {count} as unknown")
    if asked is not None and asked not in possible:
        raise InputError(f"plot: this can be drawn as {' or '.join(possible)}, but not as {asked}")
    kind = asked or possible[0]
    for option in (name for name in given if name not in _OPTIONS[kind]):
        raise InputError(f"plot: `{option}` has no meaning in a picture of the {kind}")
    return kind


def _possible_kinds(subject: Any, unknown: Any, given: list[str]) -> list[str]:
    """The likeliest first."""
    if isinstance(subject, Problem | Conditions):
        if unknown is not None:
            if len(unknown) not in (1, 2):
                raise InputError(f"plot: expected one or two unknowns, got {quoted(list(unknown))}")
            return ["gap" if len(unknown) == 1 else "region"]
        assert isinstance(subject, Problem)
        game = subject.game
        if "state" in given or "player" in given:
            return ["responses"]
        is_diagram = game.n_states == 1 and game.n_players == 2 and subject.reward is not None
        if is_diagram and {2, 3} & set(game.action_counts):
            return ["responses", "states"]
        is_walk = subject.policy is not None and _world_of(game) is not None
        return ["paths"] * is_walk + ["states", "responses"]
    from mairl.feasible import FeasibleSet, Polyhedron
    from mairl.grids import GridWorld
    from mairl.sampling import Run

    runs = subject if isinstance(subject, list | tuple) and subject else [subject]
    if all(isinstance(each, Run) for each in runs):
        return ["progress"]
    if isinstance(subject, FeasibleSet | Polyhedron | GridWorld):
        return ["paths" if isinstance(subject, GridWorld) else "region"]
    raise InputError(
        "plot: expected a problem, a game, conditions, a feasible set, a grid world or sampling"
        f" runs; got an object of type {type(subject).__name__}"
    )


def _draw_region(
    subject: Any, axes: Any, unknown: Any, over: Any, bound: Any, asked: dict[str, Any]
) -> None:
    if isinstance(subject, Problem) and not _is_linear(subject, unknown, asked):
        subject = conditions(subject, unknown, **asked)
    if isinstance(subject, Conditions):
        if bound is not None:
            raise InputError("bound: it needs unknowns that enter the reward alone, and linearly")
        regions.draw_curved(subject, axes, canvas.windows(over, subject.unknown))
        return
    from mairl.feasible import FeasibleSet, feasible_set, priors

    own = None
    if isinstance(subject, Problem):
        own = list(map(exact, as_field(subject, unknown).point))
        subject = feasible_set(subject, unknown=unknown, concept=asked["concept"])
    if isinstance(subject, FeasibleSet):
        if bound is not None:
            subject = subject.given(priors.bounds(-exact(bound, "bound"), bound))
        targets = subject.parameters if unknown is None else unknown
        subject = subject.project(targets) if len(targets) == 2 else None
    if subject is None or len(subject.names) != 2:
        raise InputError("plot: a region has two axes; name two parameters or entries as unknown")
    regions.draw_polygon(subject, axes, own, canvas.windows(over, subject.names))


def _is_linear(problem: Problem, unknown: Sequence[str], asked: dict[str, Any]) -> bool:
    from verify.feasible.parametric import affine_reward

    try:
        affine_reward(problem, unknown)
    except InputError:
        return False
    are_named = set(unknown) <= {*problem.parameters, *problem.definitions}
    return are_named and not (asked["from_start"] or asked["assume"])


def _world_of(game: Game) -> Any:
    """The catalogue's grid that this game is, if any: a game file does not hold the board."""
    if game.n_players != 2 or game.actions[0] != ("left", "right", "up", "down"):
        return None
    from mairl.catalog.grids import WORLDS

    def is_same(other: Game) -> bool:
        return game.states == other.states and game.transitions == other.transitions

    return next((world for world in WORLDS.values() if is_same(world.game)), None)


def _draw_paths(subject: Any, policy: Any, axes: Any) -> None:
    from mairl.grids.drawing import draw

    if isinstance(subject, Problem):
        subject, policy = _world_of(subject.game), subject.policy
    if policy is None:
        raise InputError("plot: a grid world's paths need a policy, as in plot(world, policy)")
    draw(subject, policy, axes)
    players = subject.game.players
    for line, marker in zip(
        (each for each in axes.lines if each.get_label() in players), "osD^v<>p"
    ):
        line.set(marker=marker, label=f"start of {canvas.text(line.get_label())}")
    axes.plot([], [], "*", color=canvas.GREY, markersize=11, label="goal")
    axes.set_title("The likeliest paths")
    axes.set_axis_off()
    canvas.legend(axes, 3)
