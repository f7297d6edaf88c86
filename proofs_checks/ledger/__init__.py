"""The numbered results of Freihaut and Ramponi, "On Multi-Agent Inverse Reinforcement Learning".

The numbering and the statements are those of an early version. Each is stated as printed and, where
it fails, as repaired. No status is written here: `python -m proofs_checks` works them out.
"""

from __future__ import annotations

from proofs_checks.claims import Claim
from proofs_checks.ledger import algorithm, concentration, feasibility, propagation, selection

SECTIONS = {
    module: [each for each in vars(module).values() if isinstance(each, Claim)]
    for module in (feasibility, propagation, concentration, algorithm, selection)
}
CLAIMS: dict[str, Claim] = {each.name: each for claims in SECTIONS.values() for each in claims}
