"""Put theorems about Markov games on trial. docs/claims.md is the manual.

`__init__.pyi` lists the public names. Each loads on first use, so tests that want only the
strategies pay for nothing else.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
