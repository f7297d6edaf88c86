"""A time budget that long searches poll."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from verify.errors import Undecided


class OutOfTime(Undecided):
    """The budget ran out before the search ended."""


class Deadline:
    """A moment `seconds` from now; `None` means never."""

    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._interrupts: list[int] = []

    @property
    def left(self) -> float:
        """Seconds remaining, never negative."""
        return max(0.0, self._end - time.monotonic())

    @property
    def expired(self) -> bool:
        return self.left == 0

    def check(self) -> None:
        """Raise `OutOfTime` once the moment has passed."""
        if self._interrupts:
            raise KeyboardInterrupt
        if self.expired:
            raise OutOfTime("the time limit was reached")

    def share(self, fraction: float, *, at_most: float = math.inf) -> Deadline:
        """An earlier deadline, for a step that may use part of what is left."""
        earlier = Deadline(min(self.left * fraction, at_most))
        earlier._interrupts = self._interrupts
        return earlier

    @contextmanager
    def minding_interrupts(self) -> Iterator[None]:
        """Let `check` repeat a Ctrl-C, which Python drops if it lands in a finaliser of z3's."""

        def note(number: int, _: object) -> None:
            self._interrupts.append(number)
            raise KeyboardInterrupt

        is_ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if is_ours:
            signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)


NEVER = Deadline()
