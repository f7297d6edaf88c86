"""Progress bars, shown only on a terminal and only for work that takes a while."""

import sys
from typing import Any


def progress(
    iterable: Any = None, *, total: float | None = None, description: str = "", **options: Any
) -> Any:
    """A tqdm bar: iterate over it, or use it as a context and call `update`."""
    from tqdm import tqdm

    shown = sys.stderr is not None and sys.stderr.isatty()
    defaults = {"delay": 0.5, "leave": False, "disable": not shown}
    return tqdm(iterable, total=total, desc=description, **defaults | options)
