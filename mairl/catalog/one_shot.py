"""Textbook one-shot games. Each function takes new values for its game's parameters."""

from itertools import product
from typing import Any

from mairl.files.reader import read_problem
from verify.problem import Problem


def matching_pennies(**parameters: Any) -> Problem:
    """One player wins on a match and the other on a mismatch; both toss a fair coin.

    Answer: the only equilibrium is p = 1/2 and q = 2/(prize + 3), which is 1/2 for a prize of 1.
    Source: von Neumann and Morgenstern, Theory of Games and Economic Behavior (1944).
    """
    sides = ["heads", "tails"]
    return _game(
        "Matching pennies",
        {"matcher": sides, "mismatcher": sides},
        [["prize", -1], [-1, 1], [-1, 1], [1, -1]],
        parameters={"prize": 1, "p": "1/2", "q": "1/2"},
        policy={"matcher": _mix(sides, "p"), "mismatcher": _mix(sides, "q")},
    ).at(**parameters)


def rock_paper_scissors(**parameters: Any) -> Problem:
    """Each move beats one of the others and loses to the third.

    Answer: uniform play is an equilibrium whatever a win pays, and worth (win - 1)/3.
    Source: traditional.
    """
    moves = ["rock", "paper", "scissors"]
    outcomes = [[0, 0], ["win", -1], [-1, "win"]]
    uniform = dict.fromkeys(moves, "1/3")
    return _game(
        "Rock-paper-scissors",
        {"row": moves, "col": moves},
        [outcomes[(own - other) % 3] for own, other in product(range(3), repeat=2)],
        parameters={"win": 1},
        policy={"row": uniform, "col": uniform},
    ).at(**parameters)


def prisoners_dilemma(**parameters: Any) -> Problem:
    """Defecting is better whatever the other does, yet both would rather both cooperated.

    Answer: both defect, which is an equilibrium exactly when punishment >= sucker.
    Source: Flood and Dresher (1950); the payoffs are from Axelrod, The Evolution of
    Cooperation (1984).
    """
    moves = ["cooperate", "defect"]
    return _game(
        "Prisoner's dilemma",
        {"row": moves, "col": moves},
        _symmetric("reward", "sucker", "temptation", "punishment"),
        parameters={"temptation": 5, "reward": 3, "punishment": 1, "sucker": 0},
        policy={"row": "defect", "col": "defect"},
    ).at(**parameters)


def battle_of_the_sexes(**parameters: Any) -> Problem:
    """Two people want to meet, each at a different place.

    Answer: three equilibria. They meet at either place, or each goes to their own favourite
    with chance favourite/(favourite + 1), which is the policy here.
    Source: Luce and Raiffa, Games and Decisions (1957).
    """
    places = ["opera", "football"]
    return _game(
        "Battle of the sexes",
        {"ann": places, "bob": places},
        [["favourite", 1], [0, 0], [0, 0], [1, "favourite"]],
        parameters={"favourite": 2, "p": "2/3", "q": "1/3"},
        policy={"ann": _mix(places, "p"), "bob": _mix(places, "q")},
    ).at(**parameters)


def stag_hunt(**parameters: Any) -> Problem:
    """A stag needs both hunters; a hare is smaller, and sure.

    Answer: both hunt the stag with chance p, an equilibrium for p = 0, hare/stag and 1.
    Source: Rousseau's parable, as in Skyrms, The Stag Hunt and the Evolution of Social
    Structure (2004).
    """
    prey = ["stag", "hare"]
    return _game(
        "Stag hunt",
        {"row": prey, "col": prey},
        _symmetric("stag", 0, "hare", "hare"),
        parameters={"stag": 4, "hare": 3, "p": 1},
        policy={"row": _mix(prey, "p"), "col": _mix(prey, "p")},
    ).at(**parameters)


def chicken(**parameters: Any) -> Problem:
    """Two drivers and a signal that never tells both to dare; use the concept "correlated".

    Answer: a correlated equilibrium exactly when both <= 1/2. At 1/3 it is worth 5 to each,
    more than the 14/3 of the mixed Nash equilibrium.
    Source: Aumann, Subjectivity and Correlation in Randomized Strategies (1974).
    """
    moves = ["yield", "dare"]
    return _game(
        "Chicken",
        {"row": moves, "col": moves},
        _symmetric(6, 2, 7, "crash"),
        parameters={"crash": 0, "both": "1/3"},
        joint_policy=[
            {"actions": ["yield", "yield"], "probability": "both"},
            {"actions": ["yield", "dare"], "probability": "(1 - both)/2"},
            {"actions": ["dare", "yield"], "probability": "(1 - both)/2"},
        ],
    ).at(**parameters)


def entry(**parameters: Any) -> Problem:
    """Two firms eye a market that has room for one.

    Answer: if both enter with chance p, it must be (monopoly - cost)/(monopoly - duopoly).
    Source: Dixit and Shapiro, Entry Dynamics with Mixed Strategies (1986), for one period.
    """
    moves = ["enter", "stay out"]
    return _game(
        "Market entry",
        {"north": moves, "south": moves},
        _symmetric("duopoly - cost", "monopoly - cost", 0, 0),
        parameters={"monopoly": 10, "duopoly": 2, "cost": 4, "p": "3/4"},
        policy={"north": _mix(moves, "p"), "south": _mix(moves, "p")},
    ).at(**parameters)


def irrational(**parameters: Any) -> Problem:
    """Three players with whole payoffs, whose only equilibrium is irrational.

    Answer: q = (sqrt(601) - 13)/24, p = (9q - 1)/(7q + 2) and r = (2 - 3q)/(q + 1). The policy
    is that, rounded to six places, so its gap is small and is not 0.
    Source: Nau, Gomez Canovas and Hansen, On the Geometry of Nash Equilibria and Correlated
    Equilibria (2004), section 4.
    """
    rows, columns, boxes = ["top", "bottom"], ["left", "right"], ["near", "far"]
    top = [[3, 0, 2], [1, 0, 0], [0, 2, 0], [0, 1, 0]]
    bottom = [[0, 1, 0], [0, 3, 0], [1, 0, 0], [2, 0, 3]]
    return _game(
        "Three players, one irrational equilibrium",
        {"row": rows, "col": columns, "box": boxes},
        top + bottom,
        parameters={"p": "0.619233", "q": "0.479804", "r": "0.378825"},
        policy={"row": _mix(rows, "p"), "col": _mix(columns, "q"), "box": _mix(boxes, "r")},
    ).at(**parameters)


def _game(title: str, actions: dict[str, list[str]], payoffs: list[Any], **rest: Any) -> Problem:
    """`payoffs` has an entry per joint action, the last player's action changing fastest."""
    pairs = zip(product(*actions.values()), payoffs, strict=True)
    rules = [{"actions": list(joint), "reward": reward} for joint, reward in pairs]
    document = {"title": title, "players": list(actions), "actions": actions, "rules": rules}
    return read_problem(document | rest)


def _symmetric(both_first: Any, only_own: Any, only_other: Any, neither: Any) -> list[Any]:
    """From the row player's payoffs, named by who takes the first action."""
    return [[both_first] * 2, [only_own, only_other], [only_other, only_own], [neither] * 2]


def _mix(actions: list[str], chance: str) -> dict[str, str]:
    return {actions[0]: chance, actions[1]: f"1 - {chance}"}
