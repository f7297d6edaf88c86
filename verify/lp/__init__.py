"""Exact linear programming. Floats propose a basis, and exact arithmetic decides."""

from verify.lp.program import Limit, Limits, LinearProgram
from verify.lp.solver import Solution, Solver

__all__ = ["Limit", "Limits", "LinearProgram", "Solution", "Solver"]
