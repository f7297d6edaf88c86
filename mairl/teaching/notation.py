"""Mathematics and users' names, written as plain text, LaTeX or HTML."""

from __future__ import annotations

import html
import re
import unicodedata
from fractions import Fraction
from typing import ClassVar

from mairl.teaching.documents import Inline, Math, Parameter, Token, Variable, parts_of
from verify.numbers import to_decimal, to_text
from verify.symbolic import wording
from verify.symbolic.formulas import Formula, Inequality, Style
from verify.symbolic.intervals import RealSet, decimal, is_short, with_dots
from verify.symbolic.reals import Real

_LONG_NUMBER = 24  # characters, beyond which a decimal stands in
_WIDE = 70  # characters, beyond which a fraction is not stacked, so that it can break
_BREAK = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")  # Unicode's controls and line ends
_GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau"
    "|upsilon|phi|chi|psi|omega|Gamma|Delta|Theta|Lambda|Xi|Pi|Sigma|Upsilon|Phi|Psi|Omega"
)


class Notation(Style):
    """Plain text. The other notations change only how its pieces look."""

    # Each operator as plain text, LaTeX and HTML. All but the first four get space around them.
    _OPERATORS: ClassVar[dict[str, tuple[str, str, str]]] = {
        "(": ("(", "(", "("),
        ")": (")", ")", ")"),
        "negative": ("-", "-", "−"),
        ",": (",   ", r",\allowbreak\qquad ", ",&emsp; "),
        "+": ("+", "+", "+"),
        "-": ("-", "-", "−"),
        "*": ("*", r"\cdot", "·"),
        "==": ("=", "=", "="),
        "!=": ("!=", r"\neq", "≠"),
        "<": ("<", "<", "&lt;"),
        ">": (">", ">", "&gt;"),
        "<=": ("<=", r"\leq", "≤"),
        ">=": (">=", r"\geq", "≥"),
        "in": ("in", r"\in", "∈"),
        "or": ("or", r"\cup", "∪"),
        "...": ("...", r"\cdots", "⋯"),
    }
    column, infinity, braces = 0, "oo", ("{", "}")

    def inline(self, content: Inline) -> str:
        return "".join(
            self.prose(part) if isinstance(part, str) else self.enclosed(self.math(part))
            for part in parts_of(content)
        )

    def math(self, line: Math) -> str:
        return "".join(map(self._token, line))

    def prose(self, text: str) -> str:
        """Text that stays text, on one line."""
        return _BREAK.sub(lambda found: ascii(found[0])[1:-1], text)

    def enclosed(self, math: str) -> str:
        return math

    def label(self, text: str) -> str:
        """Text in the middle of mathematics."""
        return self.prose(text)

    def owned(self, letter: str, owner: str) -> str:
        return f"{letter}[{owner}]"

    def _token(self, token: Token) -> str:
        match token:
            case str():
                text = self._OPERATORS[token][self.column]
                return text if token in ("(", ")", "negative", ",") else f" {text} "
            case Fraction():
                return self._fraction(token)
            case Formula() if not token.factors:
                return self._fraction(token.constant)
            case Formula() if token.size > wording.LONG:
                return self.label(wording.shortened(token))
            case Formula():
                return token.written(self)
            case Inequality():
                return self.math(Math.of(token.left, token.relation, token.right))
            case RealSet():
                return self._set(token)
            case Parameter():
                return self.name(token.name)
            case Variable():
                text = (
                    self.name(token.letter) if len(token.letter) == 1 else self.label(token.letter)
                )
                if token.owner is not None:
                    text = self.owned(text, self.label(token.owner))
                inside = self.label(", ").join(map(self.label, token.arguments))
                return f"{text}({inside})" if inside else text

    def _fraction(self, value: Fraction) -> str:
        if len(to_text(value)) > _LONG_NUMBER:
            return self.label(_rounded(value))
        top, bottom = self.number(abs(value.numerator)), self.number(value.denominator)
        text = top if value.denominator == 1 else self.quotient([top], [bottom], [top, bottom])
        return self.negative * (value < 0) + text

    def _set(self, values: RealSet) -> str:
        pieces = (
            self.end(each.lower).join(self.braces)
            if each.lower and each.is_point
            else each.written(self.end, self.infinity, self.negative)
            for each in values.intervals
        )
        return self._token("or").join(pieces) or "".join(self.braces)

    def end(self, number: Real) -> str:
        if not is_short(number):
            return self.label(decimal(number))
        if number.is_rational:
            return self._fraction(Fraction(int(number.low.p), int(number.low.q)))
        return self.surd(*number.surd())


class Latex(Notation):
    column, infinity, braces = 1, r"\infty ", (r"\{", r"\}")
    times = r"\,\penalty1000 "
    _SPECIAL: ClassVar[dict[str, str]] = {
        **{c: f"\\{c}" for c in "&%$#_{}"},
        **{c: f"{{{c}}}" for c in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        "→": r"\ensuremath{\rightarrow}",
    }

    def prose(self, text: str) -> str:
        escaped = "".join(map(self._character, super().prose(text)))
        return re.sub(
            r"([-,'])(?=\1)", r"\1\\kern0pt ", escaped
        )  # pairs that would become ligatures

    def enclosed(self, math: str) -> str:
        return f"${math}$"

    def label(self, text: str) -> str:
        return r",\allowbreak\ " if text == ", " else rf"\text{{{self.prose(text)}}}"

    def name(self, name: str) -> str:
        if _GREEK.fullmatch(name):
            return f"\\{name} "
        return name if len(name) == 1 and name.isascii() else rf"\textit{{{self.prose(name)}}}"

    def owned(self, letter: str, owner: str) -> str:
        return f"{letter}_{{{owner}}}"

    def power(self, base: str, exponent: int) -> str:
        return f"{base}^{{{exponent}}}"

    def square_root(self, number: int) -> str:
        return rf"\sqrt{{{number}}}"

    def quotient(self, above: list[str], below: list[str], bare: list[str]) -> str:
        if max(len(re.sub(r"\\\w+|[{}^]", "", side)) for side in bare) > _WIDE:
            return super().quotient(above, below, bare)
        return rf"\frac{{{bare[0]}}}{{{bare[1]}}}"

    def _character(self, character: str) -> str:
        if character in self._SPECIAL or character.isascii():
            return self._SPECIAL.get(character, character)
        match unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split():
            case ["GREEK", case, "LETTER", letter]:
                letter = letter.lower() if case == "SMALL" else letter.title()
                if _GREEK.fullmatch(letter):
                    return rf"\ensuremath{{\{letter}}}"
        return rf"\glyph{{{character}}}{{{ord(character):04X}}}"


class Html(Notation):
    column, infinity = 2, "∞"
    minus, negative, times = " − ", "−", "&#8201;·&#8201;"

    def prose(self, text: str) -> str:
        return html.escape(super().prose(text))

    def enclosed(self, math: str) -> str:
        return f'<span class="math">{math}</span>'

    def name(self, name: str) -> str:
        return f"<i>{self.prose(name)}</i>"

    def owned(self, letter: str, owner: str) -> str:
        return f"{letter}<sub>{owner}</sub>"

    def power(self, base: str, exponent: int) -> str:
        return f"{base}<sup>{exponent}</sup>"

    def square_root(self, number: int) -> str:
        return f"√{number}"

    def quotient(self, above: list[str], below: list[str], bare: list[str]) -> str:
        if max(len(re.sub(r"<.*?>|&.*?;", "", side)) for side in bare) > _WIDE:
            return super().quotient(above, below, bare)
        # The slash is there for screen readers and for copying.
        return f'<span class="frac"><span>{bare[0]}</span><s>/</s><span>{bare[1]}</span></span>'


def _rounded(value: Fraction) -> str:
    """Eight digits, then dots if there are more. Zeros stay, so that 1 and a sliver is not 1."""
    written = to_decimal(value, 8)
    return written if Fraction(written) == value else with_dots(written, 8)
