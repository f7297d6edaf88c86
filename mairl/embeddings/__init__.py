"""Policy embeddings (Grover et al., 2018), and the kinds of agent in a mixed log.

`__init__.pyi` lists the public names. Training needs the extra `embeddings`; the rest does not.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
