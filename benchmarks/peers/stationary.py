"""Time sGameSolver on one stored game: `python stationary.py GAME.npz LogTracing|QRE CAP`.

It needs NumPy 1.26, so this runs in an environment of its own and imports nothing from mairl. The
last line printed is JSON: the CPU seconds taken, and the policy or null. After CAP CPU seconds, the
signal SIGPROF ends it.
"""

import json
import signal
import sys
import time

import numpy as np
import sgamesolver


def main(path: str, homotopy: str, cap: str) -> None:
    stored = np.load(path)
    payoffs, transitions = list(stored["reward"].swapaxes(0, 1)), list(stored["transitions"])
    signal.setitimer(signal.ITIMER_PROF, float(cap))
    start = time.process_time()
    game = sgamesolver.SGame(payoffs, transitions, float(stored["discount"]))
    search = getattr(sgamesolver.homotopy, homotopy)(game)
    search.solver_setup()
    search.solver.verbose = 0
    search.solve()
    seconds = time.process_time() - start
    signal.setitimer(signal.ITIMER_PROF, 0)
    policy = search.equilibrium and search.equilibrium.strategies.swapaxes(0, 1).tolist()
    print(json.dumps({"seconds": seconds, "policy": policy}))


if __name__ == "__main__":
    main(*sys.argv[1:])
