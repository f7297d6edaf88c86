"""Altering gap certificates at random, and judging an altered one's claim without the checker."""

import json
from fractions import Fraction
from functools import cache

import numpy as np

import mairl
from benchmarks import games
from tests.brute_force import BruteForce

JUNK = [
    None,
    True,
    False,
    0,
    1,
    2,
    -1,
    0.5,
    "",
    "0",
    "1",
    "-1",
    "1/2",
    "2/4",
    "1/0",
    "0x1",
    "9" * 30,
    [],
    [[]],
    {},
]
WORDS = ["nash", "correlated", "coarse", "gap", "enclosure"]


def originals():
    grudge, small = mairl.catalog.grudge(), games.standard(2, (2, 2), successors=2)
    game, policy, reward = small.problem()
    ending = game.replace(terminal=[1], start=["1/2", "1/2"], available={0: {0: [1]}})
    joint = mairl.JointPolicy([[["1/2", 0], ["1/4", "1/4"]]] * 2)
    verdicts = [
        mairl.certify(*grudge),
        mairl.certify(*grudge.at(temptation=9), from_start=True, epsilon=1),
        mairl.certify(game, policy, reward),
        mairl.certify(ending, "uniform", reward),
        mairl.certify(game, joint, reward, concept="correlated"),
        mairl.certify(game, joint, reward, concept="coarse"),
    ]
    exact = [verdict.certificate for verdict in verdicts]
    # Room in the claim lets many alterations through, and those must be true too.
    return exact + [widened(certificate) for certificate in exact]


def widened(certificate):
    certificate = json.loads(json.dumps(certificate)) | {"kind": "enclosure"}
    claim = certificate["claim"]
    for key in ("gap", "start_gap"):
        if claim[key] is not None:
            claim[key] = [str(Fraction(claim[key]) + shift) for shift in (-1, 1)]
    return certificate | {"claim": claim | {"epsilon": "1000", "is_nash": True}}


def altered(certificate, draw, words=(WORDS,)):
    forged = json.loads(json.dumps(certificate))
    for _ in range(draw.choice([1, 1, 1, 2, 3])):
        block, key = forged, draw.choice([*forged])
        while isinstance(block[key], dict | list) and block[key] and draw.random() < 0.97:
            block = block[key]
            key = draw.choice([*block] if isinstance(block, dict) else range(len(block)))
        _alter(block, key, draw, words)
    return forged


def _alter(block, key, draw, words):
    value, roll = block[key], draw.random()
    if roll < 0.05:
        del block[key]
    elif roll < 0.1 and isinstance(block, list):
        block.append(json.loads(json.dumps(value)))
    elif roll < 0.3 and isinstance(block, list):
        draw.shuffle(block)
    elif roll < 0.45:
        block[key] = json.loads(json.dumps(draw.choice(JUNK)))
    elif isinstance(value, bool):
        block[key] = not value
    elif choices := next((group for group in words if value in group), None):
        block[key] = draw.choice(choices)
    else:
        try:
            step = draw.choice([1, -1, Fraction(1, 10), Fraction(-1, 10**20)])
            block[key] = (
                value + int(step) if isinstance(value, int) else str(Fraction(value) + step)
            )
        except (TypeError, ValueError, ZeroDivisionError):
            block[key] = "other"


def _numbers(texts):
    return np.vectorize(lambda text: Fraction(int(text, 16) if "x" in text else text), "O")(texts)


def holds(certificate):
    """Whether the claim is true of the game, policy and reward that the certificate states."""
    claim = certificate["claim"]
    stated = [certificate["game"], certificate["policy"], certificate["reward"], claim["concept"]]
    truth = _true_gaps(json.dumps(stated))
    ends = {key: _numbers(np.ravel(claim[key])) for key in truth}
    is_nash = truth["start_gap" if claim["from_start"] else "gap"] <= _numbers(claim["epsilon"])[()]
    is_enclosed = all(ends[key][0] <= truth[key] <= ends[key][-1] for key in truth)
    return is_enclosed and claim["is_nash"] in (None, is_nash)


@cache
def _true_gaps(stated):
    block, policy_block, reward, concept = json.loads(stated)
    shape = (len(block["states"]), *map(len, block["actions"]))
    moves = np.zeros((*shape, shape[0]), dtype=object)
    for state, rows in enumerate(block["transitions"]):
        for joint, row in zip(np.ndindex(shape[1:]), rows):
            for target, chance in row:
                moves[(state, *joint, target)] += _numbers(chance)[()]
    start, available = block["start"] and _numbers(block["start"]), block["available"]
    game = mairl.Game(
        moves,
        _numbers(block["discount"])[()],
        start=start,
        terminal=set(block["terminal"]),
        available=available,
    )
    ((form, tables),) = policy_block.items()
    policy = (
        mairl.JointPolicy(_numbers(tables).reshape(shape))
        if form == "joint"
        else list(map(_numbers, tables))
    )
    problem = mairl.Problem(game, policy, _numbers(reward).reshape(-1, *shape))
    gains = BruteForce(*problem).gains(concept)
    truth = {"gap": max(map(max, gains))}
    if start is not None:
        truth["start_gap"] = max(np.dot(start, own) for own in gains)
    return truth
