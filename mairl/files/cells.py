"""The small parts of a game document: tables of keys, and lists."""

from collections.abc import Collection, Mapping
from typing import Any

from verify.errors import InputError, quoted, unknown_name
from verify.names import tidy

_OTHER_WORDS = {
    **dict.fromkeys(("next_state", "next_states", "to", "transition"), "next"),
    **dict.fromkeys(("payoff", "payoffs", "utility"), "reward"),
    "gamma": "discount",
    "agents": "players",
    "initial": "start",
}


def table_of(value: Any, where: str, expected: str = "a table") -> dict[str, Any]:
    """A table whose keys are the user's names."""
    if not isinstance(value, Mapping):
        raise InputError(f"{where}: expected {expected}, got {quoted(value)}")
    table = {tidy(str(key)): each for key, each in value.items()}
    if len(table) < len(value):
        raise InputError(
            f"{where}: two of the keys {quoted(list(value))} differ only in spaces or accents"
        )
    return table


def fields_of(value: Any, known: Collection[str], where: str) -> dict[str, Any]:
    """A table whose keys are ours, in any letter case."""
    if type(value) is dict and not value.keys() - known:
        return value
    fields = {}
    for key, each in table_of(value, where).items():
        if key.lower() not in known:
            if (meant := _OTHER_WORDS.get(key.lower())) in known:
                raise InputError(f"{where}: unknown key {quoted(key)}; did you mean {meant!r}?")
            raise unknown_name("key", key, known, where)
        if key.lower() in fields:
            raise InputError(f"{where}: the key {quoted(key.lower())} appears twice")
        fields[key.lower()] = each
    return fields


def list_of(value: Any, where: str, expected: str, length: int | None = None) -> list[Any]:
    if not isinstance(value, list) or length not in (None, len(value)):
        raise InputError(f"{where}: expected {expected}, got {quoted(value)}")
    return value
