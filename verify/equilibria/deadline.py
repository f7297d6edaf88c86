"""Moved to verify.deadline."""

from verify.deadline import NEVER, Deadline, OutOfTime

__all__ = ["NEVER", "Deadline", "OutOfTime"]
