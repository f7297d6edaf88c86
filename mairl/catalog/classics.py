"""Textbook games."""

from mairl.files.reader import read_problem
from verify.problem import Problem, normal_form


def grudge() -> Problem:
    """A prisoner's dilemma in which a defection starts a feud, which ends by chance."""
    moves, stance = ["cooperate", "defect"], {"trust": "cooperate", "feud": "defect"}
    return read_problem(
        {
            "discount": "patience",
            "states": ["trust", "feud"],
            "start": "trust",
            "players": ["row", "col"],
            "actions": {"row": moves, "col": moves},
            "parameters": {"patience": "9/10", "temptation": 5},
            "rules": [
                {"state": "trust", "actions": ["cooperate", "cooperate"], "next": "trust"},
                {"state": "trust", "next": "feud"},
                {"state": "feud", "next": {"trust": "1/4", "feud": "3/4"}},
                {"actions": ["cooperate", "cooperate"], "reward": [3, 3]},
                {"actions": ["defect", "cooperate"], "reward": ["temptation", 0]},
                {"actions": ["cooperate", "defect"], "reward": [0, "temptation"]},
                {"actions": ["defect", "defect"], "reward": [1, 1]},
            ],
            "policy": {"row": stance, "col": stance},
        }
    )


def matching_pennies() -> Problem:
    """One player wins on a match and the other on a mismatch; both toss a fair coin."""
    sides = ["heads", "tails"]
    return normal_form(
        [[1, -1], [-1, 1]],
        [[-1, 1], [1, -1]],
        actions={"matcher": sides, "mismatcher": sides},
        policy="uniform",
    )
