"""From samples to a feasible set, with a guarantee that is proven in docs/guarantee.md."""

from mairl.sampling.counts import Counts, Radii, layout
from mairl.sampling.environments import PettingZooSimulator
from mairl.sampling.functions import FunctionSimulator
from mairl.sampling.imitation import Clone, behaviour_cloning, imitation_gap, occupancy
from mairl.sampling.planner import Plan, plan
from mairl.sampling.printed import printed_rounds, printed_total, printed_width
from mairl.sampling.propagation import (
    Propagation,
    SimulationBound,
    propagate_error,
    simulation_bound,
)
from mairl.sampling.radii import (
    extreme_mean,
    kl_radius,
    mean_error,
    probability_interval,
    variation_bound,
)
from mairl.sampling.run import Round, Run
from mairl.sampling.samplers import adaptive_sampling, guarantee, uniform_sampling
from mairl.sampling.simulator import GenerativeModel, Simulator
from mairl.sampling.storage import load_run
from mairl.sampling.worst_row import Guarantee, worst_row_error

__all__ = [
    "Clone",
    "Counts",
    "FunctionSimulator",
    "GenerativeModel",
    "Guarantee",
    "PettingZooSimulator",
    "Plan",
    "Propagation",
    "Radii",
    "Round",
    "Run",
    "SimulationBound",
    "Simulator",
    "adaptive_sampling",
    "behaviour_cloning",
    "extreme_mean",
    "guarantee",
    "imitation_gap",
    "kl_radius",
    "layout",
    "load_run",
    "mean_error",
    "occupancy",
    "plan",
    "printed_rounds",
    "printed_total",
    "printed_width",
    "probability_interval",
    "propagate_error",
    "simulation_bound",
    "uniform_sampling",
    "variation_bound",
    "worst_row_error",
]
