"""Pictures of games and results. They need matplotlib, which the extra "plot" installs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
