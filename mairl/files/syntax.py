"""TOML and JSON text, to and from plain data, with no digit of a number lost."""

import json
import re
import sys
from functools import lru_cache, partial
from typing import Any

from verify.errors import InputError, TooLarge, quoted
from verify.float_rule import significant_digits

Document = dict[str, Any]
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_quote = json.encoder.encode_basestring


def bare_decimal(text: str) -> float | str:
    """A float if one can hold the decimal; else the text, which is read exactly."""
    text = text.replace("_", "")
    value, digits = float(text), significant_digits(text)
    fits = digits == 0 or (digits <= 17 and sys.float_info.min <= abs(value) <= sys.float_info.max)
    return value if fits or text[-1].isalpha() else text


def parse(text: str, format: str) -> Any:
    try:
        if format == "json":
            return _parse_json(text)
        import tomli  # the standard library's parser, compiled

        return tomli.loads(text, parse_float=bare_decimal)
    except RecursionError:
        raise TooLarge("its lists or tables nest too deeply") from None
    except InputError:
        raise
    except ValueError as error:
        if _is_long_integer(error):
            raise InputError(
                "an integer of thousands of digits must be written in quotes"
            ) from None
        raise InputError(
            f"not valid {format.upper()}: {error}{_offending_line(text, error)}"
        ) from None


def _parse_json(text: str) -> Any:
    parse_with = partial(
        json.loads, text, parse_float=bare_decimal, object_pairs_hook=_without_repeats
    )
    try:
        return parse_with()
    except ValueError as error:
        if not _is_long_integer(error):
            raise
        return parse_with(parse_int=lambda digits: int(digits) if len(digits) < 600 else digits)


def _is_long_integer(error: ValueError) -> bool:
    return "integer string conversion" in str(error)


def write(document: Document, format: str) -> str:
    if format == "toml":
        return _toml(document)
    # One line for each rule: compact, and still easy to compare.
    parts = []
    for key, value in document.items():
        lines = ",\n  ".join(map(_encode, value)) if key == "rules" else None
        parts.append(
            f" {_encode(key)}: " + (_encode(value) if lines is None else f"[\n  {lines}\n ]")
        )
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _toml(document: Document) -> str:
    """Laid out as people write game files: a section for each table and rule, the rest inline."""
    top, sections = [], []
    for key, value in document.items():
        if key == "rules" and value:
            sections += [f"[[rules]]\n{_toml_lines(rule)}" for rule in value]
        elif key == "policy" and "states" in document:
            sections += [
                f"[policy.{_toml_key(name)}]\n{_toml_lines(own)}" for name, own in value.items()
            ]
        elif isinstance(value, dict) and key != "start":
            sections.append(f"[{key}]\n{_toml_lines(value)}")
        else:
            top.append(_toml_lines({key: value}))
    return "\n".join(["".join(top), *sections])


def _toml_lines(table: Document) -> str:
    return "".join(f"{_toml_key(key)} = {_toml_value(value)}\n" for key, value in table.items())


@lru_cache(maxsize=2**16)
def _toml_key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _toml_value(key)


def _toml_value(value: Any) -> str:
    if isinstance(value, str):
        return _quote(value).replace("\x7f", "\\u007f")  # but for DEL, a JSON string is a TOML one
    if isinstance(value, dict):
        pairs = [f"{_toml_key(key)} = {_toml_value(each)}" for key, each in value.items()]
        return f"{{ {', '.join(pairs)} }}"
    return f"[{', '.join(map(_toml_value, value))}]" if isinstance(value, list) else str(value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    table = dict(pairs)
    if len(table) < len(pairs):
        positions = {key: position for position, (key, _) in enumerate(pairs)}
        twice = next(key for position, (key, _) in enumerate(pairs) if positions[key] != position)
        raise InputError(f"the key {quoted(twice)} appears twice in one table")
    return table


def _offending_line(text: str, error: ValueError) -> str:
    match = re.search(r"line (\d+)", str(error))
    line = text.split("\n", int(match[1]))[int(match[1]) - 1].strip() if match else ""
    if re.search(r"[=\[,]\s*-?\d+\s*/\s*\d", line):
        return f': {quoted(line)}; a fraction needs quotes, as in "1/3"'
    if re.search("[“”‘’]", line):
        return f": {quoted(line)}; use straight quotes"
    if re.search(r"[=\[,:]\s*-?\.\d", line):
        return f": {quoted(line)}; write a 0 before the point"
    if re.search(r"[=\[,]\s*(?!true|false)[^\W\d]\w*\s*([-+*/,\]}]|$)|[.=\[,]\s*\*", line):
        return f': {quoted(line)}; names, formulas and "*" need quotes'
    return f": {quoted(line)}" if line else ""
