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

import numpy as np

from mairl.files.disk import Location, write_atomically
from mairl.teaching.notation import Notation
from verify.errors import InputError, quoted, unknown_name
from verify.numbers import exact, to_decimal, to_text
from verify.symbolic.formulas import Style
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
_SIZE = (6.4, 4.6)  # inches
_LONG_NAME = 40
_MOST_LABELS = 12
_SIDES = ((1, 1), (-1, 1), (1, -1), (-1, -1))
_PATCH = np.mgrid[-0.5:0.5:20j, -0.5:0.5:8j].reshape(2, -1).T  # points all over a label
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

        figure = pyplot.figure(figsize=_SIZE, layout="constrained")
    else:  # saving crops it to fit, and a layout engine would double the time
        figure = Figure(figsize=_SIZE)
        figure.subplots_adjust(left=0.1, right=0.98, bottom=0.2, top=0.93)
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
    plain = f"\u200b{plain}" if plain.startswith("_") else plain  # or a legend would drop it
    return plain.replace("$", r"\$")


def number(value: Fraction | Real) -> str:
    """Exactly if that is short, and else to four digits."""
    if isinstance(value, Real):
        if is_short(value) and not value.is_rational:
            return _Roots().surd(*value.surd()).replace("-", "−")
        if not value.is_rational:
            return f"≈{value.decimal(4)}".replace("-", "−")
        value = exact(value.low)
    written = to_text(value)
    return (written if len(written) <= 9 else f"≈{to_decimal(value, 4)}").replace("-", "−")


def intervals(values: RealSet) -> str:
    pieces = (each.written(number, "∞", "−") for each in values.intervals)
    return " ∪ ".join(pieces)


def window(marks: Iterable[Any], low: Any = None, high: Any = None) -> Window:
    """Room for the marks, with a margin on each side that has no limit."""
    points = [Fraction(each) for each in (*marks, low, high) if each is not None] or [Fraction(0)]
    least, most = min(points), max(points)
    require_drawable([least, most])
    margin = (most - least) * 2 / 5 or abs(most) / 2 or 1
    if least == most:
        return least - margin, most + margin
    return least - margin * (low is None), most + margin * (high is None)


def require_drawable(coordinates: Iterable[Any]) -> None:
    """Refuse an axis whose scale floats cannot hold."""
    size = max(map(abs, coordinates), default=0)
    if size and not 1 / _LARGEST <= size <= _LARGEST:
        raise InputError(
            f"plot: the numbers are too {'large' if size > 1 else 'small'} to draw; change their"
            " units, or the window with `over`"
        )


def windows(over: Any, names: Sequence[str]) -> dict[str, Window]:
    """The user's windows, by unknown. With one unknown a bare pair will do."""
    given = over if isinstance(over, Mapping) else {} if over is None else {names[0]: over}
    found = {}
    for name, pair in given.items():
        if name not in names:
            raise unknown_name("parameter", name, names, "over")
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"over: expected (low, high) for {quoted(name)}, got {quoted(pair)}")
        low, high = (exact(end, f"over, {name}") for end in pair)
        require_drawable([low, high])
        if not low < high:
            raise InputError(f"over: {quoted(name)} needs low below high, got {quoted(pair)}")
        found[name] = low, high
    return found


def mark_corners(
    axes: Any, corners: Sequence[Sequence[Any]], hollow: Sequence[Sequence[Any]] = ()
) -> None:
    """Dots with their exact coordinates, each on the side where it hides least."""
    visible = [corner for corner in corners if _is_visible(axes, tuple(map(float, corner)))]
    clutter = [_traced(axes, line.get_xydata()) for line in axes.lines]
    clutter += [_traced(axes, patch.get_xy()) for patch in axes.patches]
    for fill, is_hollow in ((INK, False), ("white", True)):
        if dots := [tuple(map(float, each)) for each in visible if (each in hollow) == is_hollow]:
            style = {"color": INK, "markerfacecolor": fill, "markersize": 6, "zorder": 5}
            axes.plot(*zip(*dots), "o", clip_on=False, **style)
    for corner in visible if len(corners) <= _MOST_LABELS else ():
        place = tuple(map(float, corner))
        label, anchor = f"({', '.join(map(number, corner))})", axes.transLimits.transform(place)
        size = np.array([0.016 * len(label), 0.06])  # as a share of the axes
        boxes = {side: anchor + side * (size / 2 + 0.015) for side in _SIDES}
        points = np.concatenate([np.empty((0, 2)), *clutter])
        hidden = {
            side: np.all(abs(points - centre) < size / 2, axis=1).sum()
            + 1000 * np.any(abs(centre - 0.5) + size / 2 > 0.5)
            for side, centre in boxes.items()
        }
        across, up = side = min(_SIDES, key=hidden.__getitem__)
        clutter.append(boxes[side] + size * _PATCH)
        alignment = {"ha": "left" if across > 0 else "right", "va": "bottom" if up > 0 else "top"}
        offset = {"xytext": (6 * across, 5 * up), "textcoords": "offset points"}
        axes.annotate(label, place, bbox=HALO, zorder=6, **alignment, **offset)


def mark_own(axes: Any, x: Any, y: Any, label: str) -> None:
    place = float(x), float(y)
    style = {"markersize": 13, "markeredgecolor": INK, "markeredgewidth": 0.6, "zorder": 7}
    axes.plot(*place, "*", color=ORANGE, label=label, clip_on=not _is_visible(axes, place), **style)


def _is_visible(axes: Any, place: Sequence[float]) -> bool:
    limits = (axes.get_xlim(), axes.get_ylim())
    return all(low <= x <= high for x, (low, high) in zip(place, limits))


def _traced(axes: Any, corners: Any) -> Any:
    """Points all along a line, as shares of the axes."""
    ends = axes.transLimits.transform(np.reshape(corners, (-1, 2)))
    shares = np.linspace(0, 1, 200 if len(ends) < 50 else 1)[:, None, None]
    return (ends[:-1] + shares * np.diff(ends, axis=0)).reshape(-1, 2)


def legend(axes: Any, columns: int = 2) -> None:
    """Below the axes, where it hides nothing."""
    from matplotlib.transforms import offset_copy

    if axes.get_legend_handles_labels()[0]:
        below = offset_copy(axes.transAxes, axes.get_figure(), y=-34 * axes.axison, units="points")
        place = {"bbox_to_anchor": (0.5, 0), "bbox_transform": below, "loc": "upper center"}
        axes.legend(frameon=False, ncols=columns, **place)


class _Roots(Style):
    times = ""

    def square_root(self, number: int) -> str:
        return f"√{number}"
