"""An explanation, and the four ways to write it out."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mairl.files.disk import Location, write_atomically
from mairl.teaching.documents import Block, Equations, Heading, Paragraph, Table
from mairl.teaching.notation import Html, Latex, Notation
from verify.errors import InputError, quoted, unknown_name

FORMATS = ("text", "markdown", "latex", "html")
SUFFIXES = {".txt": "text", ".md": "markdown", ".tex": "latex", ".html": "html", ".htm": "html"}
_COLUMNS = 100
_LATEX_COLUMNS = 86  # characters that fit across a page

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath,array,booktabs,iftex,longtable}
% A character that the font lacks is printed as its code point.
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
  \newcommand\glyph[2]{\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi}
\else
  \newcommand\glyph[2]{\iffontchar\font"#2 #1\else[U+#2]\fi}
\fi
\newcommand\step[1]{\par{\leftskip=2em\hangindent=2em\lineskip=4pt\noindent$\displaystyle#1$\par}}
\setlength\parindent{0pt}
\setlength\parskip{7pt}
\setlength\LTleft{2em}
\renewcommand\arraystretch{1.35}
\raggedright
"""
_STYLE = """<style>
.mairl { line-height: 1.55; overflow-wrap: break-word }
.mairl .math { font-family: "STIX Two Text", Cambria, Georgia, serif; font-size: 1.05em }
.mairl .step { margin: .5em 0 .5em 3.5em; text-indent: -2em }
.mairl .frac { display: inline-flex; flex-direction: column; vertical-align: middle;
  font-size: .9em; text-align: center; text-indent: 0; line-height: 1.2; margin: 0 .15em }
.mairl .frac > :first-child { border-bottom: 1px solid }
.mairl .frac > s { font-size: 0; line-height: 0 }
.mairl .wide { overflow-x: auto }
.mairl table { border-collapse: collapse; margin: .8em 0 }
.mairl table th, .mairl table td { padding: .3em .9em; text-align: left;
  border-bottom: 1px solid #8885 }
</style>"""


@dataclass(frozen=True, repr=False)
class Explanation:
    """Prints as text and displays in Jupyter. `latex` and `html` are whole documents."""

    title: str
    blocks: Sequence[Block]

    @cached_property
    def text(self) -> str:
        return "\n\n".join(_text([Heading(self.title, 1), *self.blocks])) + "\n"

    @cached_property
    def markdown(self) -> str:
        return "\n\n".join(_markdown([Heading(self.title, 1), *self.blocks])) + "\n"

    @cached_property
    def latex(self) -> str:
        body = "\n\n".join(_latex([Heading(self.title, 1), *self.blocks]))
        return f"{_PREAMBLE}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"

    @cached_property
    def html(self) -> str:
        return (
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<meta name="color-scheme" content="light dark">\n<title>{Html().prose(self.title)}'
            "</title>\n<style>body { font-family: system-ui, sans-serif; max-width: 52em;"
            f" margin: 2em auto; padding: 0 1em }}</style>\n{_STYLE}\n</head>\n<body>\n"
            f"{_html([Heading(self.title, 1), *self.blocks])}\n</body>\n</html>\n"
        )

    def render(self, format: str = "text") -> str:
        if format not in FORMATS:
            raise unknown_name("format", format, FORMATS, "format")
        text: str = getattr(self, format)
        return text

    def save(self, path: Location, *, format: str | None = None) -> None:
        """Write it, in the format that the name's ending stands for unless one is given."""
        write_atomically(path, self.render(format or format_of(path)))

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        return fragment([Heading(self.title, 1), *self.blocks])


def format_of(path: Location) -> str:
    if (suffix := Path(path).suffix).lower() not in SUFFIXES:
        raise InputError(
            f"{path}: the name must end in .txt, .md, .tex or .html, not {quoted(suffix)};"
            " or give the format"
        )
    return SUFFIXES[suffix.lower()]


def fragment(blocks: Sequence[Block]) -> str:
    """HTML for a place inside another page, such as a notebook."""
    return f"{_STYLE}\n{_html(blocks, demotion=2)}"


def _cells(table: Table, notation: Notation) -> list[list[str]]:
    return [list(map(notation.inline, row)) for row in (table.header, *table.rows)]


def _widths(table: Table) -> list[int]:
    return [max(map(len, column)) for column in zip(*_cells(table, Notation()))]


def _text(blocks: Sequence[Block]) -> Iterator[str]:
    plain = Notation()
    for block in blocks:
        match block:
            case Heading(text, level):
                text = plain.prose(text)
                yield f"{text}\n{'=-'[level - 1] * len(text)}" if level < 3 else f"{text}:"
            case Paragraph(content):
                text = plain.inline(content)
                yield textwrap.fill(text, _COLUMNS, break_long_words=False, break_on_hyphens=False)
            case Equations(lines):
                yield "\n".join(f"    {plain.math(line)}" for line in lines)
            case Table():
                widths, (header, *rows) = _widths(block), _cells(block, plain)
                ruled = [header, ["-" * width for width in widths], *rows]
                padded = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in ruled)
                yield "\n".join(f"    {line}" for line in padded)


class _Markdown(Notation):
    """Mathematics goes in code, which every renderer leaves alone."""

    def __init__(self, *, in_table: bool = False) -> None:
        self.in_table = in_table

    def prose(self, text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>&|$#~@]|:(?=\S))", r"\\\1", super().prose(text))

    def label(self, text: str) -> str:
        return Notation().prose(text)

    def enclosed(self, math: str) -> str:
        ticks, pad = _ticks(math, 1), " " * ("`" in math)
        math = math.replace("|", r"\|") if self.in_table else math
        return f"{ticks}{pad}{math}{pad}{ticks}"


def _ticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _markdown(blocks: Sequence[Block]) -> Iterator[str]:
    marked = _Markdown()
    for block in blocks:
        match block:
            case Heading(text, level):
                yield f"{'#' * level} {marked.prose(text)}"
            case Paragraph(content, is_strong):  # a name at its head must not start a list
                text = re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", marked.inline(content))
                yield f"**{text}**" if is_strong else text
            case Equations(lines):
                code = "\n".join(map(marked.math, lines))
                yield f"{_ticks(code, 3)}text\n{code}\n{_ticks(code, 3)}"
            case Table():
                header, *rows = _cells(block, _Markdown(in_table=True))
                ruled = [header, ["---"] * len(header), *rows]
                yield "\n".join(f"| {' | '.join(row)} |" for row in ruled)


def _latex(blocks: Sequence[Block]) -> Iterator[str]:
    latex = Latex()
    for block in blocks:
        match block:
            case Heading(text, level):
                yield rf"\{'sub' * (level - 1)}section*{{{latex.prose(text)}}}"
            case Paragraph(content, is_strong):
                text = latex.inline(content)
                yield rf"{{\bfseries\boldmath {text}}}" if is_strong else text
            case Equations(lines):
                yield "\n".join(rf"\step{{{latex.math(line)}}}" for line in lines)
            case Table():
                # The braces keep a rule from reading a leading bracket as its own argument.
                header, *rows = (rf"{{}}{' & '.join(row)} \\" for row in _cells(block, latex))
                begin = rf"\begin{{longtable}}{{{_latex_columns(_widths(block))}}}"
                head = [begin, r"\toprule", header, r"\midrule"]
                yield "\n".join([*head, *rows, r"\bottomrule", r"\end{longtable}"])


def _latex_columns(widths: list[int]) -> str:
    """Natural widths if they fit. Otherwise the wide columns share what the narrow ones leave."""
    room = _LATEX_COLUMNS - 5 - 3 * len(widths)  # less the indent and the gaps
    if sum(widths) <= room:
        return "l" * len(widths)
    cap = max((c for c in range(room) if sum(min(c, width) for width in widths) <= room), default=1)
    wrapped = rf">{{\raggedright\arraybackslash}}p{{{max(cap, 4) / _LATEX_COLUMNS:.2f}\linewidth}}"
    return "".join("l" if width <= cap else wrapped for width in widths)


def _html(blocks: Sequence[Block], demotion: int = 0) -> str:
    html, lines = Html(), []
    for block in blocks:
        match block:
            case Heading(text, level):
                lines.append(f"<h{level + demotion}>{html.prose(text)}</h{level + demotion}>")
            case Paragraph(content, is_strong):
                text = html.inline(content)
                lines.append(f"<p><strong>{text}</strong></p>" if is_strong else f"<p>{text}</p>")
            case Equations(steps):
                lines += [f'<div class="step">{html.inline(step)}</div>' for step in steps]
            case Table():
                header, *rows = _cells(block, html)
                lines.append(
                    f'<div class="wide"><table>\n<tr><th>{"</th><th>".join(header)}</th></tr>'
                )
                lines += [f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows]
                lines.append("</table></div>")
    # The last two classes keep a notebook's MathJax away from a dollar sign in a name.
    return "\n".join(['<div class="mairl tex2jax_ignore mathjax_ignore">', *lines, "</div>"])
