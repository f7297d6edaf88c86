"""What a trial found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from mairl import files
from proofs_checks import wording
from proofs_checks.statements import Failure
from verify.errors import InputError
from verify.problem import Problem


@dataclass(frozen=True)
class Counterexample:
    """The claim's arguments by name: its games as `problems`, and the rest as `values` in text.

    `error_rate` is 0 unless a simulated probability refuted the claim. `by_z3` says that z3 built
    the case, so that it may lie outside what the strategies draw.
    """

    problems: Mapping[str, Problem]
    values: Mapping[str, str]
    failure: Failure
    error_rate: float = 0.0
    by_z3: bool = False

    @property
    def problem(self) -> Problem:
        """The first of the games."""
        if not self.problems:
            raise InputError("this counterexample has no game")
        return next(iter(self.problems.values()))

    def __str__(self) -> str:
        return "\n".join(wording.counterexample(self))


@dataclass(frozen=True)
class Proof:
    """z3 found each of `questions`, which are SMT-LIB, unsatisfiable."""

    shape: str
    questions: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True, repr=False)
class Result:
    """`status` is "refuted", "survived", "proved", or "error" with the reason in `error`.

    Of `cases` distinct cases, `met` met the premise and `undecided` were too close to call.
    `tightness` is the nearest that an inequality came to failing: 1 if it was attained.
    """

    name: str
    statement: str
    status: str
    cases: int = 0
    met: int = 0
    undecided: int = 0
    tightness: Fraction | None = None
    remarks: Mapping[str, int] = field(default_factory=dict)
    counterexample: Counterexample | None = None
    proofs: tuple[Proof, ...] = ()
    unproved: tuple[str, ...] = ()  # each shape that z3 could not settle, with the reason
    every_reward: bool = False
    expected: str | None = None
    error: str = ""

    @property
    def as_expected(self) -> bool:
        """The status is the one expected or, with none stated, the claim stands."""
        return self.status in ((self.expected,) if self.expected else ("survived", "proved"))

    def save(self, folder: str | Path) -> list[Path]:
        """Write any counterexample as `NAME.toml`, and `NAME.ARGUMENT.toml` for further games."""
        if (found := self.counterexample) is None:
            return []
        settings = "".join(f", with {key} = {value}" for key, value in found.values.items())
        texts: dict[str, str] = {}
        for argument, problem in found.problems.items():
            title = f"Counterexample to {self.name} ({argument}): {found.failure}{settings}"
            name = f"{self.name}.{argument}" if texts else self.name
            texts[f"{name}.toml"] = files.dumps(problem.replace(title=title))
        return _written(folder, texts)

    def save_proofs(self, folder: str | Path) -> list[Path]:
        """Write each question of each proof as SMT-LIB, for any solver to find unsatisfiable."""
        questions = dict.fromkeys(each for proof in self.proofs for each in proof.questions)
        return _written(folder, {f"{self.name}.{k}.smt2": q for k, q in enumerate(questions, 1)})

    def document(self) -> dict[str, Any]:
        """The result as JSON data, in which rationals are still Fractions."""
        plain = ("name", "status", "statement", "cases", "met", "undecided", "tightness")
        document = {key: getattr(self, key) for key in (*plain, "every_reward", "unproved")}
        document |= {
            "remarks": dict(self.remarks),
            "proved_for": [proof.shape for proof in self.proofs],
            "error": self.error or None,
            "counterexample": None,
        }
        if (found := self.counterexample) is not None:
            document["counterexample"] = vars(found.failure) | {
                "games": {
                    key: files.problem_document(each) for key, each in found.problems.items()
                },
                "values": dict(found.values),
                "error_rate": found.error_rate,
                "by_z3": found.by_z3,
            }
        return document

    def __repr__(self) -> str:
        return "\n".join(wording.details(self))


def _written(folder: str | Path, texts: Mapping[str, str]) -> list[Path]:
    for name, text in texts.items():
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot be made a folder: {error.strerror}") from None
        files.write_atomically(Path(folder) / name, text)
    return [Path(folder) / name for name in texts]
