"""Choose one reward from those that explain an expert, and take it to new dynamics."""

from mairl.transfer.demonstrations import Demonstration
from mairl.transfer.replay import Transfer, transfer
from mairl.transfer.selection import Recovered, max_gap, max_margins, robust_margins

__all__ = [
    "Demonstration",
    "Recovered",
    "Transfer",
    "max_gap",
    "max_margins",
    "robust_margins",
    "transfer",
]
