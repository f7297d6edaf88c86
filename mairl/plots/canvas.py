"""What all pictures share: colours, labels, windows and files.

The colours are Okabe and Ito's, which stay apart under colour blindness. Nothing rests on colour
alone: lines differ in dash, and points in shape.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from mairl.files.disk import Location, write_atomically
from mairl.teaching.notation import Notation
from verify.errors import InputError, quoted, unknown_name
from verify.numbers import exact, to_decimal, to_text
from verify.symbolic.intervals import RealSet, is_short
from verify.symbolic.reals import Real

BLUE, ORANGE, GREEN, RED, SKY, PINK = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#56B4E9",
    "#CC79A7",
)
INK, GREY, PALE = "#222222", "#767676", "#D5E9F6"
COLOURS = (BLUE, RED, GREEN, PINK, ORANGE, SKY)
DASHES = ("-", "--", "-.", ":")
HALO = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1.5}
SUFFIXES = (".png", ".svg", ".pdf")
Window = tuple[Fraction, Fraction]
_LONG_NAME = 40
_LARGEST = 10**100  # of a coordinate, well inside what floats can draw


def new_axes(*, managed: bool) -> Any:
    """A managed figure belongs to pyplot, so that notebooks and `pyplot.show` display it."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise InputError(
            'pictures need matplotlib; install the extra "plot", as in pip install ".[plot]"'
        ) from None
    if managed:
        from matplotlib import pyplot

    figure = (pyplot.figure if managed else Figure)(figsize=(6.4, 4.6), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def picture_format(path: Location) -> str:
    if (suffix := Path(path).suffix).lower() not in SUFFIXES:
        raise InputError(f"{path}: the name must end in .png, .svg or .pdf, not {quoted(suffix)}")
    return suffix.lower()[1:]


def save(axes: Any, path: Location) -> None:
    picture = io.BytesIO()
    figure = axes.get_figure()
    figure.savefig(picture, format=picture_format(path), dpi=150, bbox_inches="tight")
    write_atomically(path, picture.getvalue())


def text(name: str, most: int = _LONG_NAME) -> str:
    """A user's name, on one line and never read as mathematics."""
    plain = Notation().prose(name)
    plain = plain if len(plain) <= most else f"{plain[: most - 8]}…{plain[-7:]}"
    return plain.replace("$", r"\$")


def number(value: Fraction | Real) -> str:
    """Exactly if that is short, and else to four digits."""
    if isinstance(value, Real):
        if is_short(value) and not value.is_rational:
            return _Roots().end(value).replace("-", "−")
        if not value.is_rational:
            return f"≈{value.decimal(4)}".replace("-", "−")
        value = exact(value.low)
    written = to_text(value)
    return (written if len(written) <= 11 else f"≈{to_decimal(value, 4)}").replace("-", "−")


def intervals(values: RealSet) -> str:
    pieces = (each.written(number, "∞", "−") for each in values.intervals)
    return " ∪ ".join(pieces)


def window(marks: Iterable[Any], low: Any = None, high: Any = None) -> Window:
    """Room for the marks, with a margin on each side that has no limit."""
    points = [Fraction(each) for each in (*marks, low, high) if each is not None] or [Fraction(0)]
    least, most = min(points), max(points)
    if max(-least, most) > _LARGEST:
        raise InputError("plot: the numbers are too large to draw; narrow the window with `over`")
    margin = (most - least) * 2 / 5 or abs(most) / 2 or 1
    if least == most:
        return least - margin, most + margin
    return least - margin * (low is None), most + margin * (high is None)


def windows(over: Any, names: Sequence[str]) -> dict[str, Window]:
    """The user's windows, by unknown. With one unknown a bare pair will do."""
    given = over if isinstance(over, Mapping) else {} if over is None else {names[0]: over}
    found = {}
    for name, pair in given.items():
        if name not in names:
            raise unknown_name("unknown", name, names, "over")
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"over: expected (low, high) for {quoted(name)}, got {quoted(pair)}")
        low, high = (exact(end, f"over, {name}") for end in pair)
        if not -_LARGEST <= low < high <= _LARGEST:
            raise InputError(f"over: {quoted(name)} needs low below high, got {quoted(pair)}")
        found[name] = low, high
    return found


def mark_corners(axes: Any, corners: Sequence[Sequence[Any]], most: int = 12) -> None:
    """Dots with their exact coordinates, each on the side that faces the middle of the picture."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    taken: list[tuple[float, float]] = []
    for corner in corners:
        x, y = map(float, corner)
        across, up = (x - left) / (right - left), (y - bottom) / (top - bottom)
        if not (0 <= across <= 1 and 0 <= up <= 1):
            continue
        axes.plot(x, y, "o", color=INK, markersize=5, zorder=5, clip_on=False)
        crowd = sum(abs(across - a) < 0.2 and abs(up - u) < 0.06 for a, u in taken)
        if len(corners) <= most and crowd < 2:
            taken.append((across, up))
            is_above = (up < 0.9) != bool(crowd)
            axes.annotate(
                f"({', '.join(map(number, corner))})",
                (x, y),
                xytext=(7 if across < 0.75 else -7, 6 if is_above else -6),
                textcoords="offset points",
                ha="left" if across < 0.75 else "right",
                va="bottom" if is_above else "top",
                bbox=HALO,
                zorder=6,
            )


def mark_own(axes: Any, x: Any, y: Any, label: str) -> None:
    style = {"markersize": 13, "markeredgecolor": INK, "markeredgewidth": 0.6, "zorder": 7}
    axes.plot(float(x), float(y), "*", color=ORANGE, label=label, **style)


def legend(axes: Any, columns: int = 2) -> None:
    """Below the axes, where it hides nothing."""
    from matplotlib.transforms import offset_copy

    if axes.get_legend_handles_labels()[0]:
        below = offset_copy(axes.transAxes, axes.get_figure(), y=-34 * axes.axison, units="points")
        place = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below, "loc": "upper center"}
        axes.legend(frameon=False, ncols=columns, **place)


class _Roots(Notation):
    times = ""

    def square_root(self, number: int) -> str:
        return f"√{number}"
