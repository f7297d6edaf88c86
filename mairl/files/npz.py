"""NumPy archives, for games too large for text. Nothing in them is pickled.

`header` is JSON text. Each table NAME is stored as floats (`NAME`), as integers
(`NAME.numerators`, `NAME.divisors`, and a denominator in the header) or as `NAME.codes` into the
header's expressions. An archive with no header is read as a user's own plain arrays.
"""

from __future__ import annotations

import json
import zipfile
import zlib
from typing import Any

import numpy as np

from mairl.files import syntax
from mairl.files.cells import fields_of, list_of, table_of
from mairl.files.disk import Location, Writer
from mairl.files.reader import require_format
from mairl.files.writer import header
from verify.errors import InputError, TooLarge, quoted, unknown_name
from verify.expressions import Expression
from verify.game import Game
from verify.layout import Layout
from verify.numbers import exact, integer_text, to_text
from verify.play import JointPolicy
from verify.problem import Problem, read_parameters
from verify.rationals import Rationals
from verify.reading import Deferred, read_floats
from verify.sparse import SparseRows
from verify.template import Table, Template

MAX_BYTES = 2**33  # unpacked
_HEADER_KEYS = (
    "format",
    "title",
    "players",
    "actions",
    "parameters",
    "states",
    "discount",
    "tables",
)
Arrays = dict[str, Any]


def writer(problem: Problem) -> Writer:
    game, arrays = problem.game, Arrays()
    if problem.parameters:
        source: Any = problem.template
        discount, rows, entries = source.discount.text, source, source.transitions
        start, policy, reward = source.start, source.policy, source.reward
    else:
        discount, rows, entries = to_text(game.discount), game.transitions, game.transitions.data
        start, policy, reward = (
            game.start,
            getattr(problem.policy, "table", problem.policy),
            problem.reward,
        )
    tables = {"transitions": entries, "start": start, "reward": reward}
    if isinstance(policy, tuple):
        tables |= {f"policy_{player}": own for player, own in enumerate(policy)}
    else:
        tables["joint_policy"] = policy
    described = {
        name: _store(name, each, arrays) for name, each in tables.items() if each is not None
    }
    states = vars(game).get("states", game.n_states)  # a million made-up names need no storing
    text = json.dumps(
        header(problem) | {"states": states, "discount": discount, "tables": described}
    )
    arrays |= {
        "indptr": rows.indptr,
        "indices": rows.indices,
        "header": np.frombuffer(text.encode(), np.uint8),
    }
    if not game.all_playable:
        arrays["terminal"] = game.terminal
        arrays |= {f"available_{player}": mask for player, mask in enumerate(game.available)}
    return lambda file: np.savez(file, **arrays)


def _store(name: str, table: Rationals | Table, arrays: Arrays) -> dict[str, Any]:
    if isinstance(table, Deferred):
        arrays[name] = table.given
        return {}
    if isinstance(table, Rationals):
        parts = {"numerators": table.numerators, "divisors": table.divisors}
        if all(part is None or part.dtype != object for part in parts.values()):
            arrays |= {f"{name}.{key}": part for key, part in parts.items() if part is not None}
            return {"denominator": integer_text(table.denominator)}
        table = Table.of(table)
    arrays[f"{name}.codes"] = table.codes
    return {"expressions": [expression.text for expression in table.expressions]}


def read(path: Location) -> Problem:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise TooLarge(f"it unpacks to more than {MAX_BYTES // 2**30} GiB")
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(
                    archive.open(name), allow_pickle=False
                )
                for name in archive.namelist()
            }
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        ValueError,
        EOFError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise InputError(f"not a whole .npz archive of plain arrays: {error}") from None
    return _Archive(arrays).problem() if "header" in arrays else _plain(arrays)


def _plain(arrays: Arrays) -> Problem:
    count = getattr(arrays.get("transitions"), "ndim", 2) - 2
    own = [f"policy_{player}" for player in range(count)]
    known = [
        "transitions",
        "discount",
        "reward",
        "policy",
        *own,
        "joint_policy",
        "start",
        "terminal",
    ]
    for name in arrays.keys() - set(known):
        raise unknown_name("array", name, known, "archive")
    for name in known[:2]:
        if name not in arrays:
            raise InputError(f"the array `{name}` is missing")
    given = {name: array[()] for name, array in arrays.items()}
    game = Game(
        given["transitions"],
        given["discount"],
        start=given.get("start"),
        terminal=given.get("terminal"),
    )
    policies = [given[name] for name in ("policy",) if name in given]
    policies += [JointPolicy(given["joint_policy"])] if "joint_policy" in given else []
    policies += [[given[name] for name in own if name in given]] if given.keys() & own else []
    if len(policies) > 1:
        raise InputError("give just one of `policy`, `policy_0, policy_1, ...` and `joint_policy`")
    return Problem(game, policies[0] if policies else None, given.get("reward"))


class _Archive:
    """An archive that `writer` made, or that claims so: each array is checked before use."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        data = syntax.parse(arrays["header"].tobytes().decode(errors="replace"), "json")
        require_format(table_of(data, "header").get("format"))
        self.header = fields_of(data, _HEADER_KEYS, "header")
        for key in {"players", "actions", "states", "discount", "tables"} - self.header.keys():
            raise InputError(f"header: the key `{key}` is missing")
        self.tables = table_of(self.header["tables"], "header, tables")
        self.values, self.definitions = read_parameters(
            table_of(self.header.get("parameters", {}), "parameters")
        )

    def problem(self) -> Problem:
        header, title = self.header, str(self.header.get("title", ""))
        names = {key: header[key] for key in ("actions", "states", "players")}
        layout = Layout(**names)
        if "terminal" in self.arrays or "available_0" in self.arrays:
            available = [self.array(f"available_{k}", "b") for k in range(layout.n_players)]
            names |= {
                "terminal": self.array("terminal", "b", (layout.n_states,)),
                "available": available,
            }
        indptr, indices = self.pattern(layout)
        entries = self.table("transitions", indices.shape)
        start = self.optional("start", (layout.n_states,))
        reward = self.optional("reward", (layout.n_players, *layout.shape))
        policy = joint = self.optional("joint_policy", layout.shape)
        if "policy_0" in self.tables:
            shapes = enumerate((layout.n_states, count) for count in layout.action_counts)
            policy = tuple(self.table(f"policy_{k}", shape) for k, shape in shapes)
        if self.values:
            discount = Expression.of(header["discount"], "discount", self.definitions)
            template = Template(
                Layout(**names), discount, indptr, indices, entries, start, policy, reward
            )
            return Problem.from_template(template, self.values, self.definitions, title=title)
        data = read_floats(entries, "transitions") if isinstance(entries, np.ndarray) else entries
        rows = SparseRows(indptr, indices, data, layout.n_states).without_zeros()
        game = Game(rows, header["discount"], start=start, **names)
        return Problem(game, policy if joint is None else JointPolicy(joint), reward, title=title)

    def array(self, name: str, kinds: str, shape: tuple[int, ...] | None = None) -> Any:
        if name not in self.arrays:
            raise InputError(f"the array `{name}` is missing")
        array = self.arrays[name]
        if array.dtype.kind not in kinds or shape not in (None, array.shape):
            raise InputError(
                f"{name}: type {array.dtype} and shape {array.shape} do not fit the game"
            )
        return array

    def pattern(self, layout: Layout) -> tuple[Any, Any]:
        indptr = self.array("indptr", "i", (layout.n_states * layout.n_joint + 1,))
        indptr = indptr.astype(np.int64, copy=False)
        indices = self.array("indices", "i", (int(indptr[-1]),))
        if indptr[0] != 0 or (indptr[1:] <= indptr[:-1]).any():
            raise InputError("indptr: it must start at 0 and rise with every row")
        ascends = indices[1:] > indices[:-1]
        ascends[indptr[1:-1] - 1] = True
        if indices.min() < 0 or indices.max() >= layout.n_states or not ascends.all():
            raise InputError("indices: each row's states must exist and ascend")
        return indptr, indices

    def optional(self, name: str, shape: tuple[int, ...]) -> Any:
        return self.table(name, shape) if name in self.tables else None

    def table(self, name: str, shape: tuple[int, ...]) -> Any:
        """A Table if the problem has parameters; else floats or Rationals."""
        entry = table_of(self.tables.get(name), f"header, {name}")
        if "expressions" in entry or self.values:
            texts = list_of(entry.get("expressions"), f"header, {name}", "a list of expressions")
            codes = self.array(f"{name}.codes", "i", shape)
            if codes.min() < 0 or codes.max() >= len(texts):
                raise InputError(f"{name}.codes: one points at no expression")
            table = Table(
                tuple(Expression.of(text, name, self.definitions) for text in texts), codes
            )
            return table if self.values else table.at({}, name)
        if "denominator" not in entry:
            return self.array(name, "f", shape)
        scale, key = exact(entry["denominator"], name), f"{name}.divisors"
        divisors = self.array(key, "i", shape) if key in self.arrays else None
        if scale <= 0 or scale.denominator != 1 or (divisors is not None and divisors.min() < 1):
            raise InputError(f"{name}: denominators must be positive integers, got {quoted(entry)}")
        return Rationals(self.array(f"{name}.numerators", "i", shape), scale.numerator, divisors)
