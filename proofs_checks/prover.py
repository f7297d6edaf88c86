"""Claims put to z3: over all games of one shape, or over all rewards of one game.

The claim runs on symbols, once for each way through its branches. On each way, z3 is asked for
numbers that meet the premises and break the conclusion. Two facts are taken as known: the pivots of
I - γP are positive, and the Bellman equation has one solution. A proof is z3's word and is not
independently checked, but its questions are kept as SMT-LIB.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gmpy2 import mpq

from proofs_checks import terms
from proofs_checks.arithmetic import ONE, Table, array, fraction, number
from proofs_checks.model import Model, size_text
from proofs_checks.statements import PremiseUnmet, all_of
from proofs_checks.terms import Algebra, Condition
from verify.arguments import whole
from verify.deadline import Deadline
from verify.errors import InputError, Undecided, quoted
from verify.game import Game
from verify.smt import text

MAX_BRANCHES = 5000
_FIRST_EFFORT = 30_000  # in z3's resource units, which do not depend on the machine's load
_MOST_EFFORT = 2**32 - 1
_PLAIN_VALUES = tuple(map(mpq, ["0", "1", "-1", "1/2", "2", "-2"]))
_per_thread = threading.local()

Variable = Callable[[str], Any]
Builder = Callable[[Variable, Callable[[Any], None]], Sequence[Any]]


@dataclass(frozen=True)
class Shape:
    """All games with this many states and these action counts, with any policy and reward.

    `discount` is one number, or None for every discount in [0, 1).
    """

    actions: tuple[int, ...] = (2, 2)
    states: int = field(default=1, kw_only=True)
    discount: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.actions, tuple | list) or not self.actions:
            raise InputError(f"actions: expected a count per player, got {quoted(self.actions)}")
        object.__setattr__(self, "actions", tuple(whole(k, "actions") for k in self.actions))
        whole(self.states, "states")
        if self.discount is not None:
            object.__setattr__(self, "discount", Game([[[1]]], self.discount).discount)

    def __str__(self) -> str:
        discount = "any discount" if self.discount is None else f"discount {self.discount}"
        return f"{size_text(self.states, self.actions)}, {discount}"

    def like(self, sample: Sequence[Any]) -> Builder:
        """Builds arguments of the same kinds as these: any models of this shape, and any numbers.

        The models have only their shape, discount and start in common.
        """
        for each in sample:
            if not isinstance(each, Model | mpq):
                raise Undecided(f"only problems and fractions can be symbols, not {quoted(each)}")
        shape = (self.states, *self.actions)
        layout = Game(np.broadcast_to(np.eye(self.states, dtype=int)[0], (*shape, self.states)), 0)
        has_start = any(isinstance(each, Model) and each.start is not None for each in sample)

        def build(variable: Variable, require: Callable[[Any], None]) -> list[Any]:
            def rows(name: str, *shape: int) -> Table:
                free = _variables(variable, name, (*shape[:-1], shape[-1] - 1))
                table = np.concatenate([ONE - free.sum(-1, keepdims=True), free], axis=-1)
                require(terms.every(chance >= 0 for chance in table.flat))
                return table

            def model(mark: str, is_correlated: bool) -> Model:
                policy: Any
                if is_correlated:
                    policy = rows(f"joint{mark}", self.states, layout.n_joint).reshape(shape)
                else:
                    counts = enumerate(self.actions)
                    policy = tuple(rows(f"pi{mark}[{i}]", self.states, k) for i, k in counts)
                reward = _variables(variable, f"R{mark}", (len(self.actions), *shape))
                return Model(
                    layout, gamma, rows(f"P{mark}", *shape, self.states), policy, reward, mu
                )

            gamma = variable("gamma") if self.discount is None else number(self.discount)
            require(terms.every([gamma >= 0, gamma < 1]))
            mu = rows("mu", self.states) if has_start else None
            return [
                model("'" * k, each.is_correlated)
                if isinstance(each, Model)
                else variable(f"argument {k}")
                for k, each in enumerate(sample)
            ]

        return build


def free_rewards(arguments: Sequence[Any]) -> Builder:
    """Builds the same arguments, with a variable for each entry of each model's reward."""

    def freed(model: Model, variable: Variable) -> Model:
        return model.replace(R=_variables(variable, "R", model.R.shape))

    return lambda variable, _: [
        freed(each, variable) if isinstance(each, Model) else each for each in arguments
    ]


def _variables(variable: Variable, name: str, shape: tuple[int, ...]) -> Table:
    return array([variable(f"{name}{list(index)}") for index in np.ndindex(shape)]).reshape(shape)


@dataclass(frozen=True)
class Finding:
    """Arguments on which the claim should fail, or the questions that z3 found unsatisfiable."""

    arguments: Sequence[Any] | None = None
    questions: tuple[str, ...] = ()
    premise_possible: bool = True


def decide(function: Callable[..., Any], build: Builder, deadline: Deadline) -> Finding:
    """Whether the claim holds for all that `build` can make, unless that is `Undecided`."""
    questions, premise_possible = [], False
    for algebra, inputs, conclusion in _branches(function, build, deadline):
        parts = conclusion.conjuncts if isinstance(conclusion, Condition) else [conclusion]
        for part in parts:
            broken = (~part).smtlib if isinstance(part, Condition) else str(not part).lower()
            question = algebra.script("unsat exactly if this part of the claim holds", broken)
            if (witness := _solve(question, deadline)) is not None:
                return Finding(_built(build, _plain_values(question, witness, inputs)))
            questions.append(question)
        if not premise_possible:
            premise_possible = _solve(algebra.script("the premises"), deadline) is not None
    return Finding(None, tuple(questions), premise_possible)


def _built(build: Builder, values: list[Any]) -> Sequence[Any]:
    remaining = iter(values)
    return build(lambda _: next(remaining), lambda _: None)


def _branches(
    function: Callable[..., Any], build: Builder, deadline: Deadline
) -> Iterator[tuple[Algebra, int, Any]]:
    """For each way through the claim: what is known, the number of inputs, what should follow."""
    pending: list[list[bool]] = [[]]
    capacity, taken, forced = 64, list[bool](), list[bool]()

    def branch(algebra: Algebra, condition: Condition) -> bool:
        deadline.check()
        if len(taken) < len(forced):
            taken.append(forced[len(taken)])
        elif _attempt(algebra.script("a branch", condition.smtlib), _FIRST_EFFORT)[0] == "unsat":
            taken.append(False)
        else:
            if (
                _attempt(algebra.script("a branch", (~condition).smtlib), _FIRST_EFFORT)[0]
                != "unsat"
            ):
                pending.append([*taken, False])
            taken.append(True)
        return taken[-1]

    for _ in range(MAX_BRANCHES):
        if not pending:
            return
        algebra, taken, forced, inputs = Algebra(capacity, branch), [], pending.pop(), 0
        try:
            with algebra.in_use():
                arguments = build(algebra.variable, algebra.assume)
                inputs = len(algebra.meanings)
                if (statement := all_of(function(*arguments))).is_empty:
                    continue
                conclusion = statement.holds
        except PremiseUnmet:
            continue
        except terms.OutOfVariables:
            if (capacity := 2 * capacity) > terms.MAX_VARIABLES:
                raise Undecided(f"it needs over {terms.MAX_VARIABLES:,} symbols") from None
            pending.append(max(taken, forced, key=len))
            continue
        except ArithmeticError:  # if this branch can happen, its numbers will show the error
            conclusion = False
        yield algebra, inputs, conclusion
    raise Undecided(f"the claim has over {MAX_BRANCHES:,} branches; use `largest` for `max`")


def _attempt(question: str, effort: int, seconds: float = 10) -> tuple[str, Any]:
    """z3's verdict and model. Each of two methods settles nonlinear cases that stall the other."""
    import z3

    context = _context()
    claims = z3.parse_smt2_string(question, ctx=context)
    solvers = [z3.SimpleSolver(ctx=context)]
    if not terms.is_linear(question):
        solvers.append(z3.Tactic("qfnra-nlsat", ctx=context).solver())
    for solver in solvers:
        milliseconds = int(1000 * min(seconds, 10**6) / len(solvers))
        solver.set("rlimit", effort, "timeout", max(1, milliseconds))
        solver.add(claims)
        if (verdict := str(solver.check())) != "unknown":
            return verdict, solver.model() if verdict == "sat" else None
    return "unknown", None


def _context() -> Any:
    import z3

    if not hasattr(_per_thread, "context"):
        _per_thread.context = z3.Context()
    return _per_thread.context


def _solve(question: str, deadline: Deadline) -> Any:
    """A model, or None if there is none."""
    effort = _MOST_EFFORT if terms.is_linear(question) else _FIRST_EFFORT
    while True:
        deadline.check()
        verdict, witness = _attempt(question, effort, deadline.left)
        if verdict != "unknown":
            return witness
        effort = min(4 * effort, _MOST_EFFORT)


def _plain_values(question: str, witness: Any, count: int) -> list[Any]:
    """Rational values of the first variables in a model, as plain as can be found one by one."""
    import z3

    values = []
    for index in range(count):
        found = witness.eval(z3.Real(f"x{index}", witness.ctx), model_completion=True)
        is_rational = z3.is_rational_value(found)
        near = mpq((found if is_rational else found.approx(6)).as_string())
        for value in (*_PLAIN_VALUES, near):
            pinned = f"{question}(assert (= x{index} {text.constant(fraction(value))}))\n"
            if is_rational and value == near:
                break
            if (other := _attempt(pinned, _FIRST_EFFORT)[1]) is not None:
                witness = other
                break
        else:
            raise Undecided("z3 found a counterexample, but only one with irrational numbers")
        values.append(value)
        question = pinned
    return values
