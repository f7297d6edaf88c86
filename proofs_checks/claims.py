"""A claim: a function of drawn cases that returns what it says of them."""

from __future__ import annotations

import inspect
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hypothesis.strategies import SearchStrategy

from proofs_checks.prover import Shape
from proofs_checks.strategies import problems
from proofs_checks.strategies.tables import require_one_of
from verify.arguments import whole
from verify.errors import InputError, quoted

if TYPE_CHECKING:
    from proofs_checks.results import Result

STATUSES = ("refuted", "survived", "proved")
DEFAULT_CASES = 1000
FOLDER = "counterexamples"
_FILE_MODULE = "<claims>"
_NAME = re.compile(r"\w[\w.-]*")  # it also names the counterexample's file
# While a file loads: its claims, even those made in a loop or hidden by a later one of their name.
_stated: ContextVar[list[Claim] | None] = ContextVar("stated", default=None)


class ClaimError(InputError):
    """The claim could not be tried: it crashed, or almost no case met its premise."""


@dataclass(eq=False, repr=False)
class Claim:
    """Made by `claim`. Calling it is a test, and pytest collects it as one."""

    function: Callable[..., Any]
    strategies: tuple[SearchStrategy[Any], ...]
    name: str
    also: tuple[str, ...]
    cases: int
    prove: tuple[Shape, ...]
    every_reward: bool
    expect: str | None

    __signature__ = inspect.Signature()  # so that pytest looks for no fixtures

    def __post_init__(self) -> None:
        self.__wrapped__, self.__doc__ = self.function, inspect.getdoc(self.function) or ""
        self.__name__, self.__module__ = self.function.__name__, self.function.__module__
        self.__test__ = True  # on the class, pytest would try to collect that too

    @property
    def statement(self) -> str:
        """The first paragraph of the docstring."""
        return " ".join((self.__doc__ or "").partition("\n\n")[0].split())

    def run(self, **options: Any) -> Result:
        """Put the claim on trial, with the options of `try_claims`."""
        from proofs_checks.trial import try_claims

        __tracebackhide__ = True
        (result,) = try_claims([self], **options)
        if result.error:
            raise ClaimError(f"{self.name}: {result.error}")
        return result

    def __call__(self) -> None:
        __tracebackhide__ = True
        result = self.run()
        if not result.as_expected:
            saved = "".join(f"\n  saved: {path}" for path in result.save(FOLDER))
            raise AssertionError(
                f"expected {self.expect}; " * bool(self.expect) + f"{result}{saved}"
            )

    def __repr__(self) -> str:
        return f"Claim({self.name!r})"

    def __reduce__(self) -> Any:
        """Another process finds the claim where it was written."""
        if self.__module__ == _FILE_MODULE:
            return _claim_in_file, (self.function.__code__.co_filename, self.name)
        return self.function.__qualname__


def claim(
    *strategies: Any,
    name: str | None = None,
    also: Sequence[str] = (),
    cases: int = DEFAULT_CASES,
    prove: Shape | Sequence[Shape] = (),
    every_reward: bool = False,
    expect: str | None = None,
) -> Any:
    """State a claim about all that the strategies draw; by default, about `problems()`.

    A drawn problem arrives as a `Model`, and a pair as two. `prove` asks z3 about all games of a
    shape, and `every_reward` about all rewards of each drawn game; both know only the premises
    that the claim states with `assume`. `expect` is the status that makes a test pass.

    >>> from proofs_checks import at_most
    >>> @claim
    ... def values_are_no_larger_than_rewards(m):
    ...     return at_most(m.V, m.Rmax)
    >>> values_are_no_larger_than_rewards.run().status
    'refuted'
    """
    if len(strategies) == 1 and inspect.isfunction(bare := strategies[0]):
        if not bare.__module__.startswith(("proofs_checks.strategies", "hypothesis.")):
            return claim()(bare)
        raise InputError(f"claim: call the strategy, as in {bare.__name__}()")
    for strategy in strategies:
        if not isinstance(strategy, SearchStrategy) or repr(strategy) == "data()":
            raise InputError(
                f"claim: expected Hypothesis strategies other than data(), got {quoted(strategy)};"
                " for draws that depend on each other use st.composite"
            )
    shapes = tuple(prove) if isinstance(prove, list | tuple) else (prove,)
    if not all(isinstance(shape, Shape) for shape in shapes):
        raise InputError(f"prove: expected a shape such as Shape((2, 2)), got {quoted(prove)}")
    if expect is not None:
        require_one_of(expect, STATUSES, "expect")
    if name is not None and not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(f"name: use letters, digits, '.', '-' and '_', not {quoted(name)}")
    budget, aliases = whole(cases, "cases"), (also,) if isinstance(also, str) else tuple(also)

    def stated(function: Callable[..., Any]) -> Claim:
        if not inspect.isfunction(function):
            raise InputError(f"claim: expected a function to mark, got {quoted(function)}")
        title = name or function.__name__.strip("<>").replace("_", "-")
        drawn = strategies or (problems(),)
        made = Claim(function, drawn, title, aliases, budget, shapes, every_reward, expect)
        if (in_file := _stated.get()) is not None:
            in_file.append(made)
        return made

    return stated


def load_claims(path: str | Path) -> list[Claim]:
    """Run a Python file, as `python` would, and return its claims in order."""
    file = Path(path).resolve()
    if not file.is_file():
        raise InputError(f"{path}: no such file")
    if str(file.parent) not in sys.path:
        sys.path.insert(0, str(file.parent))
    token = _stated.set(stated := list[Claim]())
    try:
        names = runpy.run_path(str(file), run_name=_FILE_MODULE)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno or 1}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        raise InputError(described(error, str(file))) from None
    finally:
        _stated.reset(token)
    own = [each for each in stated if each.__module__ == _FILE_MODULE]
    imported = [each for each in names.values() if isinstance(each, Claim)]
    claims = list(dict.fromkeys(own + imported))
    if not claims:
        raise InputError(f"{path}: it has no function marked with @claim")
    return claims


def _claim_in_file(path: str, name: str) -> Claim:
    return next(each for each in load_claims(path) if each.name == name)


def described(error: BaseException, file: str) -> str:
    """An error in one line, at the last line of this file that it passed through."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    place = f"{Path(file).name}, line {lines[-1]}: " if lines else ""
    kind = "" if isinstance(error, InputError) else type(error).__name__
    return place + ": ".join(filter(None, [kind, str(error)]))
