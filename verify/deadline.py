"""A time budget that long searches poll."""

from __future__ import annotations

import math
import time

from verify.errors import Undecided


class OutOfTime(Undecided):
    """The budget ran out before the search ended."""


class Deadline:
    """A moment `seconds` from now; `None` means never."""

    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def left(self) -> float:
        """Seconds remaining, never negative."""
        return max(0.0, self._end - time.monotonic())

    @property
    def expired(self) -> bool:
        return self.left == 0

    def check(self) -> None:
        """Raise `OutOfTime` once the moment has passed."""
        if self.expired:
            raise OutOfTime("the time limit was reached")

    def share(self, fraction: float, *, at_most: float = math.inf) -> Deadline:
        """An earlier deadline, for a step that may use part of what is left."""
        return Deadline(min(self.left * fraction, at_most))


NEVER = Deadline()
