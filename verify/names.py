"""The names of players, states and actions, and how users' references to them are looked up."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from verify import integers
from verify.errors import InputError, quoted, unknown_name
from verify.integers import Integers

_WHOLE = (int, np.integer)


def tidy(name: str) -> str:
    """One spelling for text that looks the same: no stray spaces, accents composed."""
    return name.strip() if name.isascii() else unicodedata.normalize("NFC", name.strip())


class Names(tuple[str, ...]):
    """A tuple of distinct names that finds a position quickly."""

    are_numbers = False  # given as integers, so that an integer refers to a name, not a position

    @staticmethod
    def of(names: object, where: str) -> "Names":
        if isinstance(names, Names):
            return names
        if isinstance(names, str | dict | set) or not isinstance(names, Iterable):
            raise InputError(f"{where}: expected a list of names, got {quoted(names)}")
        given = list(names)
        result = Names(_as_name(name, where) for name in given)
        result.are_numbers = all(map(is_whole, given))
        if not result:
            raise InputError(f"{where}: the list is empty; give at least one name")
        if len(result.positions) < len(result):
            twice = next(name for k, name in enumerate(result) if result.positions[name] != k)
            raise InputError(f"{where}: the name {quoted(twice)} appears twice")
        return result

    @staticmethod
    def numbered(prefix: str, count: int) -> "Names":
        return Names(f"{prefix}{number}" for number in range(count))

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self)}

    def position(self, name: object, kind: str, where: str) -> int:
        """Where a name stands. A whole number is read as a name too."""
        if isinstance(name, str) and name in self.positions:
            return self.positions[name]
        tidied = _as_name(name, where)
        if tidied not in self.positions:
            raise unknown_name(kind, name, self, where)
        return self.positions[tidied]

    def all_positions(
        self, names: Sequence[object], kind: str, where: Callable[[int], str]
    ) -> Integers:
        """`position` of each name; `where` words the place of the k-th."""
        found = integers.positions(self.positions, names)
        for k in np.flatnonzero(found < 0).tolist():
            found[k] = self.position(names[k], kind, where(k))
        return found

    def find(self, reference: object, kind: str, where: str) -> int:
        """Where a name stands. A whole number is a position, unless the names are numbers."""
        if self.are_numbers or not is_whole(reference):
            return self.position(reference, kind, where)
        if not 0 <= (position := int(reference)) < len(self):  # type: ignore[call-overload]
            raise InputError(f"{where}: no {kind} {quoted(position)} among 0 to {len(self) - 1}")
        return position


def is_whole(value: object) -> bool:
    return isinstance(value, _WHOLE) and not isinstance(value, bool)


def listed(names: Sequence[str], most: int = 6) -> str:
    shown = [*names[: most - 2], "...", names[-1]] if len(names) > most else names
    return ", ".join(shown)


def _as_name(name: object, where: str) -> str:
    if type(name) is str and name.isascii() and name.isalnum():
        return name
    if is_whole(name) and abs(name) < 2**63:  # type: ignore[arg-type]
        return str(name)
    if not isinstance(name, str) or not name.strip():
        fix = "; as a name it needs quotes" * isinstance(name, float)
        raise InputError(f"{where}: expected a name, got {quoted(name)}{fix}")
    if name.strip() == "*":
        raise InputError(
            f"{where}: write out the names here; '*' is for a rule's `state` and `actions`,"
            " and for a policy's other states"
        )
    if not name.isprintable() and any(unicodedata.category(each) == "Cs" for each in name):
        raise InputError(f"{where}: {quoted(name)} is not valid Unicode")
    return tidy(str(name))
