"""Marking a student's answer against what the toolkit works out."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

from verify.errors import InputError
from verify.numbers import exact, for_people


@dataclass(frozen=True)
class Grade:
    is_right: bool
    remark: str

    def __bool__(self) -> bool:
        return self.is_right

    def __repr__(self) -> str:
        return self.remark


def grade(answer: Any, truth: Any) -> Grade:
    """Mark an answer without giving the truth away. `None` is no answer yet.

    The truth is a value, or a function that says whether an answer will do.

    >>> grade("2/4", 0.5), grade(1, 0.5)
    (Right., Not yet: 1 is too high.)
    """
    if answer is None:
        return Grade(False, "Not answered yet.")
    hint = "."
    try:
        if callable(truth):
            is_right = bool(truth(answer))
        elif isinstance(truth, Real) and not isinstance(truth, bool):
            excess = (given := exact(answer, "the answer")) - exact(truth)
            is_right = excess == 0
            hint = f": {for_people(given)} is too {'high' if excess > 0 else 'low'}."
        else:
            is_right = bool(answer == truth)
    except InputError as error:
        is_right, hint = False, f": {error}"
    return Grade(is_right, "Right." if is_right else f"Not yet{hint}")
