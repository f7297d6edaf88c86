"""Hypothesis strategies for exact games, policies, rewards and samples.

Each builds valid cases directly, with no filtering. Degenerate ones (a single action, a pure
policy, a tie, no discounting) come up often, and cases shrink towards zeros and ones.
"""

from proofs_checks.strategies.games import discounts, games
from proofs_checks.strategies.pairs import Pair, problem_pairs
from proofs_checks.strategies.policies import joint_policies, policies
from proofs_checks.strategies.problems import problems
from proofs_checks.strategies.rewards import feasible_rewards, infeasible_rewards, rewards
from proofs_checks.strategies.samples import counts, sample_counts
from proofs_checks.strategies.tables import distributions

__all__ = [
    "Pair",
    "counts",
    "discounts",
    "distributions",
    "feasible_rewards",
    "games",
    "infeasible_rewards",
    "joint_policies",
    "policies",
    "problem_pairs",
    "problems",
    "rewards",
    "sample_counts",
]
