"""numba's disk cache, made so that no state of the disk costs more than a compilation."""

import contextlib
import hashlib
import pickle
from typing import Any

from numba.core import caching, serialize


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code could crash the process, or run and give other numbers."""

    def reduce(self, cres: Any) -> tuple[bytes, bytes]:
        content = serialize.dumps(super().reduce(cres))
        return hashlib.sha256(content).digest(), content

    def rebuild(self, target_context: Any, payload: tuple[bytes, bytes]) -> Any:
        digest, content = payload
        if hashlib.sha256(content).digest() != digest:
            return None
        return super().rebuild(target_context, pickle.loads(content))


class Cache(caching.FunctionCache):
    """What cannot be read is compiled and written again; what cannot be written is not kept."""

    _impl_class = _Checksummed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):  # it reads the index too, which may still be damaged
            super().save_overload(sig, data)
