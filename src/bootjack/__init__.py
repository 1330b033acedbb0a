"""Fast bootstrap inference for statistics and regression models, and the priors it implies.

The public names are listed in ``__init__.pyi``; each is imported when it is first used.
"""

import lazy_loader

from bootjack.interrupt import uninterrupted as _uninterrupted

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    with _uninterrupted():
        globals()[name] = found = _load(name)
    return found
