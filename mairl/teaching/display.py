"""Games, results and sets as HTML in Jupyter. Their classes need not know about it."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

# Each class, by its module and name, and the function of `views` that shows it.
_VIEWS = {
    "verify.game.Game": "game",
    "verify.problem.Problem": "problem",
    "verify.verdict.Verdict": "verdict",
    "verify.symbolic.conditions.Conditions": "conditions",
    "verify.feasible.rewards.FeasibleSet": "feasible_set",
    "verify.feasible.ranges.Ranges": "ranges",
    "verify.feasible.polyhedra.Polyhedron": "polyhedron",
    "mairl.solvers.results.Equilibria": "equilibria",
    "mairl.solvers.results.Equilibrium": "equilibrium",
}


def register() -> None:
    """Tell a running IPython how to show our objects. Nothing is loaded until one is shown."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell is not None:
        formatter = shell.display_formatter.formatters["text/html"]
        for path, view in _VIEWS.items():
            formatter.for_type_by_name(*path.rsplit(".", 1), partial(_html, view))


def _html(view: str, subject: Any) -> str:
    from mairl.teaching import formats, views

    return formats.fragment(list(getattr(views, view)(subject)))
