"""Questions with "or" and "not", for z3, and claims as SMT-LIB text, for any solver."""

from verify.smt.claims import nash_smtlib
from verify.smt.formulas import Formula, Search

__all__ = ["Formula", "Search", "nash_smtlib"]
