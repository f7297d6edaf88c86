"""Textbook games with states. Each function takes new values for its game's parameters."""

from typing import Any

from mairl.catalog import automata
from mairl.catalog.one_shot import prisoners_dilemma
from mairl.catalog.repetition import repeated
from mairl.files.reader import read_problem
from verify.problem import Problem


def grudge(**parameters: Any) -> Problem:
    """A prisoner's dilemma in which a defection starts a feud, which ends by chance.

    Answer: an equilibrium exactly when temptation <= 111/13 at a patience of 9/10, and exactly
    when patience >= 4/7 at a temptation of 5.
    Source: this project's running example.
    """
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
        },
        parameters,
    )


def big_match(**parameters: Any) -> Problem:
    """Matching pennies, until a call of heads fixes that round's result for ever.

    Answer: the caller risks heads with chance (1 - patience)/(2 - patience), the hider tosses a
    fair coin, and the value is 1/(2(1 - patience)).
    Source: Gillette (1957); Blackwell and Ferguson, The Big Match (1968); here discounted.
    """
    sides = ["heads", "tails"]
    over = {"caller": ["heads"], "hider": ["heads"]}
    return read_problem(
        {
            "title": "The Big Match",
            "discount": "patience",
            "states": ["open", "won", "lost"],
            "start": "open",
            "players": ["caller", "hider"],
            "actions": {"caller": sides, "hider": sides},
            "available": {"won": over, "lost": over},
            "parameters": {"patience": "9/10", "risk": "(1 - patience)/(2 - patience)"},
            "rules": [
                {"state": "won", "next": "won", "reward": [1, -1]},
                {"state": "lost", "next": "lost", "reward": [0, 0]},
                {"actions": ["heads", "heads"], "next": "won", "reward": [1, -1]},
                {"actions": ["heads", "tails"], "next": "lost", "reward": [0, 0]},
                {"actions": ["tails", "heads"], "next": "open", "reward": [0, 0]},
                {"actions": ["tails", "tails"], "next": "open", "reward": [1, -1]},
            ],
            "policy": {
                "caller": {"open": {"heads": "risk", "tails": "1 - risk"}, "*": "heads"},
                "hider": {"open": {"heads": "1/2", "tails": "1/2"}, "*": "heads"},
            },
        },
        parameters,
    )


def pricing(**parameters: Any) -> Problem:
    """Two firms share a market through booms and slumps, until one undercuts the other.

    Answer: the boom is when collusion breaks. It holds exactly when patience >= boom/(boom + m),
    where m = luck * boom + (1 - luck) * slump is the mean profit: 4/7 here.
    Source: Rotemberg and Saloner, A Supergame-Theoretic Model of Price Wars during Booms (1986).
    """
    prices, seasons = ["hold", "undercut"], ["boom", "slump"]
    demand = {"boom": "luck", "slump": "1 - luck"}
    stance = {"war": "undercut", "*": "hold"}
    rules: list[dict[str, Any]] = [
        {"state": "war", "next": "war", "reward": [0, 0]},
        {"actions": ["hold", "hold"], "next": demand},
        {"next": "war"},
        {"actions": ["undercut", "undercut"], "reward": [0, 0]},
    ]
    for season in seasons:  # each names its own profit
        rules += [
            {"state": season, "actions": ["hold", "hold"], "reward": [f"{season}/2"] * 2},
            {"state": season, "actions": ["undercut", "hold"], "reward": [season, 0]},
            {"state": season, "actions": ["hold", "undercut"], "reward": [0, season]},
        ]
    return read_problem(
        {
            "title": "Price wars in booms",
            "discount": "patience",
            "states": [*seasons, "war"],
            "start": demand,
            "players": ["north", "south"],
            "actions": {"north": prices, "south": prices},
            "parameters": {"patience": "9/10", "boom": 12, "slump": 6, "luck": "1/2"},
            "rules": rules,
            "policy": {"north": stance, "south": stance},
        },
        parameters,
    )


def grim_trigger(**parameters: Any) -> Problem:
    """The repeated prisoner's dilemma: cooperate until anyone defects, then never again.

    Answer: an equilibrium exactly when
    patience >= (temptation - reward)/(temptation - punishment), which is 1/2 here.
    Source: Friedman, A Non-cooperative Equilibrium for Supergames (1971).
    """
    return _dilemma(automata.grim_trigger(), parameters)


def tit_for_tat(**parameters: Any) -> Problem:
    """The repeated prisoner's dilemma: cooperate, then copy the other's last move.

    Answer: Nash from the start exactly when patience >= 2/3, yet never perfect.
    Source: Axelrod, The Evolution of Cooperation (1984).
    """
    return _dilemma(automata.tit_for_tat(), parameters)


def win_stay_lose_shift(**parameters: Any) -> Problem:
    """The repeated prisoner's dilemma: repeat a move that the other met with cooperation.

    Answer: an equilibrium exactly when patience >= (temptation - reward)/(reward - punishment).
    That needs a smaller temptation than 5; at 4 it is 1/2.
    Source: Nowak and Sigmund, A Strategy of Win-Stay, Lose-Shift (1993).
    """
    return _dilemma(automata.win_stay_lose_shift(), {"temptation": 4} | parameters)


def limited_punishment(**parameters: Any) -> Problem:
    """The repeated prisoner's dilemma: a defection is followed by two rounds of defection.

    Answer: an equilibrium exactly when patience + patience^2 >= 1, so from (sqrt(5) - 1)/2.
    Source: Osborne, An Introduction to Game Theory (2004).
    """
    return _dilemma(automata.limited_punishment(2), parameters)


def _dilemma(strategy: automata.Automaton, parameters: dict[str, Any]) -> Problem:
    noise = 0 if "noise" in parameters else None
    return repeated(prisoners_dilemma(), strategy, discount="9/10", noise=noise).at(**parameters)
