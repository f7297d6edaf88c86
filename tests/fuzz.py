"""Fuzz the parsers and the checker:  python -m tests.fuzz [CASES]

Damaged input must give a result or the product's own error, within a cap on time and memory, and
no altered certificate may be accepted unless brute force or z3 confirms its claim.
"""

import json
import random
import resource
import signal
import sys
from collections import Counter

import mairl
from tests import forgery, set_forgery
from tests.mairl.test_files import FULL
from tests.mairl.test_nfg import OUTCOMES, PAYOFFS
from verify import checker
from verify.expressions import Expression

SECONDS_PER_CASE = 5
MEMORY = 4 * 2**30
PIECES = [
    *'0123456789.eE+-*/^(){}[]",= \n\\é',
    "**",
    "9" * 12,
    "1e999",
    "1e-9999",
    '"*"',
    "[]",
    "{}",
    "nan",
    "toll",
    "true",
]


def mangled(text, draw):
    for _ in range(draw.choice([1, 1, 2, 4])):
        at, length = draw.randrange(len(text) + 1), draw.choice([0, 0, 1, 1, 3, 12])
        insert = draw.choice(
            [draw.choice(PIECES), "", text[at - length : at] * draw.choice([1, 3, 200])]
        )
        text = text[:at] + insert + text[at + length :]
    return text


def expressions(draw):
    seed = draw.choice(["-12.5e-3", "22/7", "(toll - 1)^2 / 3", "2 ** -toll * .5"])
    return lambda: Expression.of(mangled(seed, draw)).evaluate({"toll": 3})


def nfg_files(draw):
    return lambda: mairl.loads(mangled(draw.choice([PAYOFFS, OUTCOMES]), draw), "nfg")


def toml_files(draw):
    return lambda: mairl.loads(mangled(FULL, draw))


def json_files(draw, document=json.loads(mairl.dumps(mairl.loads(FULL), "json"))):  # noqa: B008
    return lambda: mairl.loads(json.dumps(forgery.altered(document, draw)), "json")


def certificates(draw, originals=forgery.originals()):  # noqa: B008
    def case():
        forged = forgery.altered(draw.choice(originals), draw)
        checker.check(forged)
        try:
            assert forgery.holds(forged), forged
        except mairl.InputError as error:  # it must not pass for a rejection
            raise AssertionError(forged) from error

    return case


def set_certificates(draw, originals=set_forgery.originals(), grudge=mairl.catalog.grudge()):  # noqa: B008
    def case():
        forged = forgery.altered(draw.choice(originals), draw, set_forgery.WORDS)
        checker.check(forged)
        assert set_forgery.holds(forged), forged
        repr(mairl.check(forged, draw.choice([None, grudge])))

    return case


TARGETS = {
    certificates: 1,
    set_certificates: 0.1,
    expressions: 0.2,
    nfg_files: 0.1,
    toml_files: 0.03,
    json_files: 0.03,
}


def run(target, count):
    outcomes = Counter()
    for seed in range(count):
        signal.alarm(SECONDS_PER_CASE)
        try:
            target(random.Random(seed))()
            outcomes["accepted"] += 1
        except (mairl.InputError, checker.FalseProof, checker.Unreadable) as error:
            outcomes[type(error).__name__] += 1
        except Exception as error:
            error.add_note(f"{target.__name__}, seed {seed}")
            raise
        finally:
            signal.alarm(0)
    return outcomes


def too_slow(*_):
    raise TimeoutError(f"over {SECONDS_PER_CASE} seconds")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGALRM, too_slow)
    cases = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    for target, share in reversed(TARGETS.items()):
        print(target.__name__, dict(run(target, int(cases * share))), flush=True)
