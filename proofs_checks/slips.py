"""A statement that a claim makes and then drops, which would let a false claim survive.

`at_most(x, y)` on a line of its own looks like an assertion, but nothing reads its value. That
cannot be seen from what the claim returns, so this reads the claim's source.
"""

from __future__ import annotations

import ast
import linecache
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from proofs_checks.existence import exists
from proofs_checks.statements import above, all_of, at_least, at_most, below, equal, iff

_MAKERS = (above, all_of, at_least, at_most, below, equal, exists, iff)


def dropped_statement(function: Callable[..., Any]) -> str:
    """A message about the first one; empty if there is none, or no source to read."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    try:
        module = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:  # a notebook's cell, say
        return ""
    for written in ast.walk(module):
        if isinstance(written, ast.FunctionDef) and _first_line(written) == code.co_firstlineno:
            for line in ast.walk(written):
                if isinstance(line, ast.Expr) and _states(line.value, function.__globals__):
                    return (
                        f"{Path(code.co_filename).name}, line {line.lineno}:"
                        f" {ast.unparse(line)} is never checked; put return or yield before it,"
                        " or pass it to assume if it is a premise"
                    )
    return ""


def _first_line(written: ast.FunctionDef) -> int:
    return min([written.lineno, *(each.lineno for each in written.decorator_list)])


def _states(node: ast.expr, names: Mapping[str, Any]) -> bool:
    match node:
        case ast.Call(func=called):
            return any(_meaning(called, names) is maker for maker in _MAKERS)
        case ast.BinOp(left=left, right=right):
            return _states(left, names) or _states(right, names)
        case ast.UnaryOp(operand=part) | ast.ListComp(elt=part) | ast.GeneratorExp(elt=part):
            return _states(part, names)
        case ast.List(elts=parts) | ast.Tuple(elts=parts):
            return any(_states(part, names) for part in parts)
    return isinstance(node, ast.Compare)


def _meaning(node: ast.expr, names: Mapping[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        return getattr(_meaning(node.value, names), node.attr, None)
    return names.get(node.id) if isinstance(node, ast.Name) else None
