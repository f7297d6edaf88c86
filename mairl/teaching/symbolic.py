"""The part of `verify.symbolic` that users call by the name `mairl`."""

from verify.symbolic.conditions import Conditions, conditions
from verify.symbolic.deviations import Condition

__all__ = ["Condition", "Conditions", "conditions"]
