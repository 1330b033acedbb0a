"""`for i in range(...)` as a plain counter.

numba works out each loop's length by division, with branches for every sign and a step of 0. That
is a third of all the code in a kernel, and LLVM must then simplify it away.
"""

from typing import Any

from numba import types
from numba.core import cgutils, lowering, typed_passes
from numba.core.compiler_machinery import register_pass

_WHOLE = types.range_state64_type


class _Lower(lowering.Lower):
    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op == "getiter" and self.typeof(expr.value.name) == _WHOLE:
            start, stop, step = cgutils.unpack_tuple(self.builder, self.loadvar(expr.value.name), 3)
            counter = cgutils.alloca_once_value(self.builder, start)
            return self._joined(resty, counter, stop, step)  # the fields of numba's own iterator
        if expr.op == "iternext" and self.typeof(expr.value.name) == _WHOLE.iterator_type:
            return self._joined(resty, *self._next(self.loadvar(expr.value.name)))
        return super().lower_expr(resty, expr)

    def _next(self, iterator: Any) -> tuple[Any, Any]:
        """The loop's next value, and whether it is in range."""
        builder = self.builder
        counter, stop, step = cgutils.unpack_tuple(builder, iterator, 3)
        value = builder.load(counter)
        builder.store(builder.add(value, step, flags=["nsw"]), counter)
        rising, under, over = (
            builder.icmp_signed("<", *pair)
            for pair in ((step.type(0), step), (value, stop), (stop, value))
        )
        return value, builder.select(rising, under, over)

    def _joined(self, kind: Any, *fields: Any) -> Any:
        record = self.context.get_constant_undef(kind)
        for place, field in enumerate(fields):
            record = self.builder.insert_value(record, field, place)
        return record


@register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(typed_passes.NativeLowering):
    _name = "bootjack_lowering"
    lowering_class = _Lower
