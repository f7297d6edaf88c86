"""Each command is a whole process, from a file to its printed answer, and its memory is that
process's. The floor is a Python that only imports the libraries named, plus the same file loaded
and the same call made from Python.
"""

import json
import subprocess
import sys
from pathlib import Path

import mairl
from benchmarks.survey import Floor, job
from benchmarks.survey.certifying import ONE_SHOT
from benchmarks.survey.measure import command

TITLE = "Commands"
ENCLOSED = "--width 1e-9 --epsilon 1e-6"  # an enclosure cannot show that a gap is exactly 0


def _file(given, kind, *, parametric=False):
    if kind == "nfg":
        problem = mairl.normal_form(*given)
    else:
        problem = given.parametric() if parametric else mairl.Problem(*given.problem())
    mairl.save(problem, path := Path(f"game.{kind}"))
    return path


def surveyed(words, libraries, call, *, makes=None, parametric=False, **details):
    """`words` holds a file game.KIND, which `call` gets loaded; `makes` writes any other input."""
    name, *arguments = words.split()
    kind = next(word for word in arguments if word.startswith("game.")).removeprefix("game.")

    def in_a_process(given):
        path = _file(given, kind, parametric=parametric)
        if makes:
            makes(mairl.load(path))
        return command("mairl", name, *arguments)

    def in_python(_):  # the job has run first, and left its files
        line = [sys.executable, "-c", f"import {libraries}"]
        return lambda: (subprocess.run(line, check=True), call(mairl.load(f"game.{kind}")))

    floor = Floor(f"the call, and importing `{libraries}`", in_python)
    return job(f"`mairl {words}`", covers=f"command.{name}", floor=floor, **details)(in_a_process)


def _write_proof(problem):
    Path("proof.json").write_text(json.dumps(mairl.certify(*problem, width=1e-9).certificate))


def _write_log(problem):
    mairl.simulate(problem.game, problem.policy, episodes=1000, steps=10, start="uniform").save(
        "log.csv"
    )


def _certify(problem):
    return repr(mairl.certify(*problem))


def _enclose(problem):
    return repr(mairl.certify(*problem, width=1e-9, epsilon=1e-6))


certify_toml = surveyed("certify game.toml", "numpy, flint", _certify, sizes=(2, 5, 50))
certify_json = surveyed(
    f"certify game.json {ENCLOSED}", "scipy.sparse", _enclose, sizes=(3, 100, 1000)
)
certify_npz = surveyed(
    f"certify game.npz {ENCLOSED}", "scipy.sparse", _enclose, sizes=(30, 1000, 10_000)
)
certify_nfg = surveyed(
    "certify game.nfg --policy uniform",
    "numpy",
    lambda problem: _certify(problem.replace(policy="uniform")),
    sizes=(4, 4000, 40_000),
    unit="joint actions",
    shapes=ONE_SHOT,
)
check = surveyed(
    "check proof.json --game game.npz",
    "numpy",
    lambda problem: mairl.check("proof.json", problem),
    makes=_write_proof,
    sizes=(3, 30, 300),
)
convert = surveyed(
    "convert game.npz out.json",
    "numpy",
    lambda problem: mairl.save(problem, "out.json"),
    sizes=(3, 50, 500),
)
feasible = surveyed(
    "feasible game.json --unknown bonus",
    "numpy, flint, highspy",
    lambda problem: repr(mairl.feasible_set(problem, unknown=["bonus"]).ranges()),
    parametric=True,
    reason="The command also names the conditions behind each end, which takes the whole LP's"
    " exact multipliers.",
    sizes=(2, 5, 50),
)
conditions = surveyed(
    "conditions game.toml --unknown patience",
    "numpy, flint",
    lambda problem: repr(mairl.conditions(problem, "patience")),
    parametric=True,
    sizes=(1, 2, 20),
)
solve = surveyed(
    "solve game.npz --limit 1 --timeout 5",
    "scipy.linalg, flint",
    lambda problem: repr(mairl.equilibria(problem.game, problem.reward, limit=1, timeout=5)),
    sizes=(1, 2, 20),
)
sample = surveyed(
    "sample game.npz --epsilon 1 --delta 0.1",
    "scipy.special, scipy.sparse",
    lambda problem: repr(
        mairl.adaptive_sampling(
            mairl.Simulator(problem.game, problem.policy), epsilon=1, delta=0.1, bound=1
        )
    ),
    sizes=(2, 10, 100),
)
simulate = surveyed(
    "simulate game.npz --episodes 1000 --steps 10 --start uniform -o log.csv",
    "numpy, polars",
    _write_log,
    sizes=(3, 300, 3000),
)
infer = surveyed(
    "infer log.csv --game game.json --unknown bonus",
    "polars, scipy.special, scipy.sparse, highspy",
    lambda problem: repr(mairl.infer("log.csv", problem, unknown=["bonus"])),
    makes=_write_log,
    parametric=True,
    sizes=(2, 5, 50),
)
explain = surveyed(
    "explain game.toml --format html",
    "numpy, flint",
    lambda problem: mairl.explain(problem).render("html"),
    sizes=(2, 5, 50),
)
plot = surveyed(
    "plot game.npz -o states.png",
    "matplotlib.figure",
    lambda problem: mairl.plot(problem, output="states.png"),
    sizes=(3, 30, 300),
)


@job(
    "`mairl example`",
    covers="command.example",
    sizes=(1, 1, 1),
    unit="game",
    reason="The grid is built, and its equilibrium found, before it is printed.",
    shapes={"the grudge": lambda _: "grudge", "a grid": lambda _: "hu-wellman-1"},
    floor=Floor(
        "importing `numpy`",
        lambda _: lambda: subprocess.run([sys.executable, "-c", "import numpy"], check=True),
    ),
)
def example(name):
    return command("mairl", "example", name)
