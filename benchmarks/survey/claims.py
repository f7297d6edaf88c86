"""The claim is that the gap is at most the one-step gap over 1 - γ. Claims are meant for games of a
few states. Where cases are drawn, a shape is a strategy, and the floor is Hypothesis alone: it
draws as many cases from that strategy, and for a trial it also runs the claim on each.
"""

import itertools
import math
from collections import Counter
from fractions import Fraction
from functools import partial
from pathlib import Path

import hypothesis
import numpy as np
from hypothesis import strategies as st

import mairl
import proofs_checks as pc
from benchmarks import games
from benchmarks.survey import Floor, job
from proofs_checks import strategies
from proofs_checks.cases import as_arguments, judge

TITLE = "Claims on trial"


def gap_bound(m, *_):
    return pc.at_most(m.gap, m.H * m.one_step_gap)


def problem_of(arrays):
    return mairl.Problem(*arrays.problem())


def _by_certify(arrays):
    problem = problem_of(arrays)
    return lambda: mairl.certify(*problem).one_step_gap


CERTIFY = Floor("`certify`", _by_certify)
DENSE = (
    "A model keeps dense tables, which may also hold symbols, and works out each one in full."
    " `certify` is sparse, and finds exact numbers only for the player who gains most."
)


@job(
    "a claim on one case",
    covers="proofs_checks.Model Model.of Model.gap Model.one_step_gap proofs_checks.at_most",
    sizes=(1, 3, 30),
    floor=CERTIFY,
    reason=DENSE,
)
def one_case(arrays):
    problem = problem_of(arrays)
    return lambda: bool(gap_bound(pc.Model.of(problem)))


@job(
    "a model's other tables, and a deviation from it",
    covers="Model.Q Model.D Model.occupancy Model.total Model.replace Model.deviate Model.problem"
    " proofs_checks.rationals proofs_checks.largest proofs_checks.smallest proofs_checks.span",
    sizes=(1, 3, 30),
    floor=CERTIFY,
    reason=DENSE,
)
def tables(arrays):
    problem = problem_of(arrays)

    def run():
        m = pc.Model.of(problem)
        other = m.replace(R=-m.R).deviate(0, m.pi[0][:, ::-1])
        return pc.span(m.Q), m.D, m.occupancy, m.total(m.R[0]), other.V, other.problem

    return run


def drawing(strategy, cases, test=lambda drawn: None):
    quiet = {"deadline": None, "database": None, "suppress_health_check": hypothesis.HealthCheck}
    settings = hypothesis.settings(max_examples=cases, phases=[hypothesis.Phase.generate], **quiet)
    return settings(
        hypothesis.seed(0)(hypothesis.given(strategy)(lambda drawn: test(drawn) and None))
    )


def _hypothesis_alone(given):
    stated = pc.claim(given[0])(gap_bound)
    return drawing(*given, lambda drawn: judge(stated, as_arguments([drawn])))


def drawn_by(**named):
    return {
        name.replace("_", " "): lambda cases, own=strategy: (own, cases)
        for name, strategy in named.items()
    }


@job(
    "`try_claims`",
    covers="proofs_checks.try_claims proofs_checks.Trial proofs_checks.claim Claim.run",
    sizes=(10, 30, 300),
    floor=Floor("Hypothesis alone", _hypothesis_alone),
    unit="cases",
    shapes=drawn_by(
        any_problem=strategies.problems(),
        equilibria=strategies.problems(reward="feasible", terminal=True, unavailable=True),
        joint_policies=strategies.problems(joint=True, start=True),
        pairs=strategies.problem_pairs(),
        five_players=strategies.problems(players=5, max_actions=2),
        eight_states=strategies.problems(states=8, actions=(2, 2), discount="9999/10000"),
    ),
)
def trial(given):
    return partial(pc.claim(given[0])(gap_bound).run, cases=given[1])


def _small_integers(given):
    return drawing(
        st.lists(st.integers(0, 15), min_size=given[0][1], max_size=given[0][1]), given[1]
    )


GAME, POLICY, _ = games.standard(3, (2, 2)).problem()


@job(
    "the strategies",
    covers=" ".join(f"proofs_checks.strategies.{name}" for name in strategies.__all__),
    sizes=(3, 10, 100),
    floor=Floor("Hypothesis, as many small integers", _small_integers),
    unit="cases",
    shapes=drawn_by(  # each with the entries that it draws
        problems=(strategies.problems(states=3, actions=(2, 2)), 72),
        pairs=(strategies.problem_pairs(states=3, actions=(2, 2)), 144),
        games=(strategies.games(states=3, actions=(2, 2), discount=strategies.discounts()), 36),
        policies=(st.tuples(strategies.policies(GAME), strategies.joint_policies(GAME)), 24),
        rewards=(strategies.rewards(GAME, bound=1), 24),
        feasible_rewards=(strategies.feasible_rewards(GAME, POLICY), 42),
        infeasible_rewards=(strategies.infeasible_rewards(GAME, POLICY), 42),
        counts=(strategies.counts(GAME, POLICY), 48),
        laws=(strategies.distributions(24, kind="mixed").flatmap(strategies.sample_counts), 48),
    ),
)
def draws(given):
    return drawing(given[0][0], given[1])


def _z3_alone(stated):
    import z3

    (proof,) = stated.run().proofs

    def solve(make):
        for question in proof.questions:
            solver = make()
            solver.set("timeout", 1000)
            solver.from_string(question)
            if solver.check() != z3.unsat:
                return False
        return True

    methods = (z3.SimpleSolver, z3.Tactic("qfnra-nlsat").solver)
    return partial(solve, next(filter(solve, methods), methods[0]))


def to_prove(function, **shape):
    return lambda size: pc.claim(cases=1, prove=pc.Shape((size, 2), **shape))(function)


@job(
    "a proof, and its SMT-LIB files",
    covers="proofs_checks.Shape Result.save_proofs proofs_checks.equal",
    sizes=(1, 2, 20),
    floor=Floor("z3 on the same questions", _z3_alone),
    unit="actions",
    shapes={
        "the gap bound": to_prove(gap_bound),
        "one-shot": to_prove(gap_bound, discount=0),
        "an identity": to_prove(lambda m: pc.equal(m.V[0], m.expect(m.Q[0]))),
    },
    reason="The floor starts from the finished questions. A proof first tries one case, runs the"
    " claim on symbols to write them, and checks that its premise can be met.",
)
def proof(stated):
    return lambda: stated.run().save_proofs("proofs")


@job(
    "`every_reward`",
    covers="proofs_checks.claim",
    sizes=(1, 1, 10),
    floor=CERTIFY,
    reason="z3 answers for all rewards at once, with a question per comparison (here one), where"
    " the floor judges one reward. z3 may stall on long numbers, and over 2,048 symbols are"
    " left undecided.",
)
def every_reward(arrays):
    stated = pc.claim(st.just(problem_of(arrays)), cases=1, every_reward=True)

    def bounded(m):
        pc.assume(pc.at_most(m.R, 10**6))
        return pc.at_most(m.V[0, 0], m.H * 10**6)

    def run():
        if (result := pc.try_claims([stated(bounded)])[0]).undecided:
            raise mairl.Undecided(result.error)
        assert result.status == "survived", result

    return run


def _by_feasible_set(arrays):
    game, policy, _ = arrays.problem()
    return lambda: mairl.feasible_set(game, policy, bound=1).maximize(arrays.reward).value


@job(
    "`exists`",
    covers="proofs_checks.exists proofs_checks.at_least",
    sizes=(1, 1, 10),
    floor=Floor("an optimum of `feasible_set`", _by_feasible_set),
    reason="The claim is run on symbols, so each condition names every reward entry, where"
    " `feasible_set` keeps the program sparse. Over 2,048 unknowns are refused.",
)
def exists(arrays):
    m = pc.Model.of(problem_of(arrays))

    def goal(R):
        return [pc.at_most(D, 0) for D in m.replace(R=R).D]

    return lambda: bool(pc.exists(goal, such_that=lambda R: pc.at_least(R, m.R), R=m.R.shape))


def _tallies(given):
    law, count = given

    def total():
        chance = 0
        for head in itertools.product(range(count + 1), repeat=len(law) - 1):
            if (last := count - sum(head)) >= 0 and head[0] > last:
                seen = (*head, last)
                ways = math.factorial(count) // math.prod(map(math.factorial, seen))
                chance += ways * math.prod(map(pow, law, seen))
        return chance

    return total


LAWS = {
    "a fair coin": lambda size: ([Fraction(1, 2)] * 2, size),
    "three outcomes": lambda size: ([Fraction(k, 6) for k in (1, 2, 3)], size),
    "floats": lambda size: ([Fraction(0.1), 1 - Fraction(0.1)], size),
}
TALLIES = Floor("a sum of multinomial terms in `Fraction`s", _tallies)


def _paths(given):
    law, count = given

    def walk():
        alive = {(0,) * len(law): 1}
        for _ in range(count):
            reached = Counter()
            for (seen, chance), k in itertools.product(alive.items(), range(len(law))):
                reached[*seen[:k], seen[k] + 1, *seen[k + 1 :]] += chance * law[k]
            alive = {seen: chance for seen, chance in reached.items() if not leads(seen)}
        return 1 - sum(alive.values())

    return walk


def leads(seen):
    return seen[0] > seen[-1]


@job(
    "`probability`",
    covers="proofs_checks.probability proofs_checks.Draws",
    sizes=(3, 15, 150),
    floor=TALLIES,
    unit="draws",
    shapes=LAWS,
    reason="The event is given each outcome as an array of exact numbers.",
)
def probability(given):
    return lambda: pc.probability(leads, pc.Draws(*given))


@job(
    "`probability_ever`",
    covers="proofs_checks.probability_ever",
    sizes=(3, 6, 60),
    floor=Floor("a walk over the counts in `Fraction`s", _paths),
    unit="draws",
    shapes=LAWS,
)
def probability_ever(given):
    return lambda: pc.probability_ever(leads, pc.Draws(*given))


def _arb(numbers):
    import flint

    def apply():
        with flint.ctx.workprec(256):
            balls = [flint.arb(flint.fmpq(*each.as_integer_ratio())) for each in numbers]
            return all(each.log() < each.sqrt() < each.exp() for each in balls)

    return apply


@job(
    "`sqrt`, `log` and `exp`, compared",
    covers=" ".join(
        f"proofs_checks.{name}"
        for name in "sqrt log exp array number above below all_of assume iff".split()  # noqa: SIM905
    ),
    sizes=(10, 100, 1000),
    floor=Floor("FLINT's Arb", _arb),
    unit="numbers",
    shapes={
        "fractions": lambda size: [Fraction(k + 1, 997) for k in range(size)],
        "floats": lambda size: list(map(Fraction, np.random.default_rng(0).random(size))),
    },
    reason="Each number is wrapped in Python, so that a comparison that the intervals leave open"
    " is never taken for an answer.",
)
def enclosures(numbers):
    def run():
        pc.assume(pc.above(values := pc.array(numbers), 0))
        return bool(
            pc.iff(pc.below(pc.log(values), root := pc.sqrt(values)), root < pc.exp(values))
        )

    return run


def _saving(arrays):
    return partial(mairl.save, problem_of(arrays), "floor.toml")


@job(
    "a result as text and as a game file",
    covers="proofs_checks.Result proofs_checks.Counterexample Result.save",
    sizes=(1, 3, 30),
    floor=Floor("`save`", _saving),
)
def results(arrays):
    result = pc.claim(st.just(problem_of(arrays)))(lambda m: pc.below(m.H, 0)).run()
    return lambda: (repr(result), result.save("counterexamples"))


def _running(count):
    import runpy

    text = "".join(f"@claim\ndef number_{k}(m):\n    return m.gap >= 0\n" for k in range(count))
    Path("mine.py").write_text(f"from proofs_checks import claim\n{text}")
    Path("plain.py").write_text(f"def claim(function):\n    return function\n{text}")
    return partial(runpy.run_path, "plain.py")


@job(
    "`load_claims`",
    covers="proofs_checks.load_claims",
    sizes=(1, 10, 100),
    floor=Floor("running the file with a decorator that does nothing", _running),
    unit="claims",
    shapes={"one file": int},
)
def loading(count):
    _running(count)
    return partial(pc.load_claims, "mine.py")
