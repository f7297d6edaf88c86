"""What every kind of prior knowledge must provide."""

from __future__ import annotations

from abc import ABC, abstractmethod

from verify.feasible.records import Record
from verify.feasible.space import Block, Columns, Condition, Space


class Prior(ABC):
    """Linear conditions on the reward and its parameters."""

    kind: str
    names: tuple[str, ...] = ()  # the parameters that it introduces
    defines_reward = False

    @abstractmethod
    def blocks(self, space: Space, columns: Columns) -> list[Block]:
        """Its rows."""

    @abstractmethod
    def records(self, space: Space) -> list[Record]:
        """What a certificate must state for the checker to derive those rows."""

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(self.names)})" if self.names else self.kind

    def _about(self, space: Space, position: int, text: str) -> Condition:
        player, state, _ = space.names(position)
        return Condition(self.kind, f"{text} ({self.kind})", player, state)
