"""`cached_property` without a lock.

Python 3.11's holds one lock for a whole class, so a child forked while another thread is inside a
property would wait for ever. Here threads that race may each compute the value; all get the first.
"""

from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

if TYPE_CHECKING:
    from functools import cached_property
else:
    import functools

    class cached_property(functools.cached_property):
        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            if self.attrname in (known := instance.__dict__):  # as through super()
                return known[self.attrname]
            return known.setdefault(self.attrname, self.func(instance))
