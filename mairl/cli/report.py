"""What a command answers: text for people, data for programs, and an exit status."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

YES, NO, BAD_INPUT, UNDECIDED, CRASH, INTERRUPTED = 0, 1, 2, 3, 70, 130


@dataclass(frozen=True)
class Report:
    """Either form may be a function, called only if that form is asked for."""

    text: str | Callable[[], str]
    data: dict[str, Any] | Callable[[], dict[str, Any]]
    code: int = YES

    def show(self, *, as_json: bool) -> None:
        form = self.data if as_json else self.text
        content = form() if callable(form) else form
        print(
            json.dumps(content, default=_plain, allow_nan=False) if as_json else content, flush=True
        )


def code_for(answer: bool | None) -> int:
    return UNDECIDED if answer is None else YES if answer else NO


def _plain(value: Any) -> Any:
    """Fractions as "p/q" in full; arrays as lists."""
    from verify.numbers import to_text

    return to_text(value) if isinstance(value, Fraction) else value.tolist()
