"""The part of `verify` that users call by the name `mairl`."""

from verify.errors import InputError, TooLarge, Undecided
from verify.game import Game
from verify.gap import Certifier, certify
from verify.play import JointPolicy
from verify.problem import Problem, normal_form
from verify.rationals import Rationals
from verify.verdict import Deviation, Verdict

__all__ = [
    "Certifier",
    "Deviation",
    "Game",
    "InputError",
    "JointPolicy",
    "Problem",
    "Rationals",
    "TooLarge",
    "Undecided",
    "Verdict",
    "certify",
    "normal_form",
]
