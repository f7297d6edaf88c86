"""Multi-agent inverse reinforcement learning whose answers can be checked.

`__init__.pyi` lists the public names. Each loads on first use, so the command line starts fast.
"""

import sys

import lazy_loader

import verify

if not getattr(verify, "PART_OF_MAIRL", False):
    raise ImportError(
        f"mairl needs its own package `verify`, but that name leads to {verify.__file__}."
        " Rename that file, or uninstall the unrelated `verify` package and reinstall mairl."
    )

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if "IPython" in sys.modules:  # games and results show as tables in notebooks
    from mairl.teaching.display import register

    register()
