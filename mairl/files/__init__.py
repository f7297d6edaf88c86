"""Game files: TOML for people, JSON for programs, `.npz` for large games, and Gambit's `.nfg`."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mairl.files import syntax
from mairl.files.disk import Location, Writer, read_text, write_atomically
from mairl.files.reader import read_policy_document, read_problem
from mairl.files.writer import policy_document, problem_document
from verify.errors import InputError, quoted
from verify.problem import Problem

__all__ = ["dumps", "load", "load_policy", "loads", "policy_document", "save", "write_atomically"]

FORMATS = ("toml", "json", "npz", "nfg")


def load(path: Location, /, **parameters: Any) -> Problem:
    """Read a game file, with any parameters changed."""
    with _naming(path):
        if (kind := _format(path)) != "npz":
            return _parse(read_text(path), kind, parameters)
        from mairl.files import npz

        return npz.read(path).at(**parameters)


def loads(text: str, format: str = "toml", /, **parameters: Any) -> Problem:
    """Read the text of a game file."""
    return _parse(text, _text_format(format), parameters)


def load_policy(path: Location, problem: Problem) -> Problem:
    """The problem, with the policy of a TOML or JSON file."""
    with _naming(path):
        if (kind := _format(path)) not in ("toml", "json"):
            raise InputError("a policy file must be .toml or .json")
        return read_policy_document(syntax.parse(read_text(path), kind), problem)


def save(problem: Problem, path: Location, *, outcomes: bool = False) -> None:
    """Write a game file, whole or not at all. `outcomes` picks the outcome form of `.nfg`."""
    if not isinstance(problem, Problem) and isinstance(path, Problem):
        raise InputError("save: the problem comes first, then the path")
    with _naming(path):
        if (kind := _format(path)) == "npz":
            from mairl.files import npz

            content: Writer | str = npz.writer(_as_problem(problem))
        else:
            content = dumps(problem, kind, outcomes=outcomes)
    write_atomically(path, content)


def dumps(problem: Problem, format: str = "toml", *, outcomes: bool = False) -> str:
    """The text of a game file."""
    if _text_format(format) != "nfg":
        with _without_collection():
            return syntax.write(problem_document(_as_problem(problem)), format)
    from mairl.files import nfg

    return nfg.write(_as_problem(problem), outcomes)


@contextmanager
def _without_collection() -> Iterator[None]:
    """A document has millions of containers and no cycles; looking for some doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def _parse(text: str, kind: str, parameters: dict[str, Any]) -> Problem:
    if kind != "nfg":
        return read_problem(syntax.parse(text, kind), parameters)
    from mairl.files import nfg

    return nfg.read(text).at(**parameters)


def _as_problem(problem: object) -> Problem:
    if not isinstance(problem, Problem):
        raise InputError(
            f"expected a Problem, got a {type(problem).__name__}; use Problem(game, policy, reward)"
        )
    return problem


def _format(path: Location) -> str:
    suffix = Path(path).suffix
    if suffix.lower()[1:] not in FORMATS:
        found = f", not {quoted(suffix)}" if suffix else "; `mairl example` has games to start from"
        raise InputError(f"the name must end in .toml, .json, .npz or .nfg{found}")
    return suffix.lower()[1:]


def _text_format(format: str) -> str:
    if format not in ("toml", "json", "nfg"):
        raise InputError(f"format: expected 'toml', 'json' or 'nfg', got {quoted(format)}")
    return format


@contextmanager
def _naming(path: Location) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
