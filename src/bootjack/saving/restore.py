"""A saved run joined to its data again, by repeating its calls for a few replicates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootjack import schemes
from bootjack.arrays import Array
from bootjack.data.stored import column_names
from bootjack.engine import blas, build
from bootjack.errors import BootjackError, unknown
from bootjack.run.provenance import Call, Loaded
from bootjack.run.replicates import Replicates
from bootjack.saving import concealment, schema
from bootjack.saving.checks import reproduces
from bootjack.saving.expressions import is_plain
from bootjack.saving.interface import WHERE, Interface
from bootjack.saving.keys import key_for, secret_of
from bootjack.saving.recipes import python_lines
from bootjack.saving.values import decode, omits, within
from bootjack.stats.sample import samples_in

Then = Callable[[Any], Any]


@dataclass(frozen=True)
class Origin(Loaded):
    """What else a run keeps of its file, to be saved again or joined to its data.

    Attributes:
        secret: The hash of the data that a file of version 1 shows. Its replicates are as drawn.
        faults: The wrong rules of 0.1.0 that may have drawn it, as keys of `FAULTS`.
        numpy: The version that wrote it.
    """

    order: schema.Order
    lock: schema.Lock | None
    secret: bytes | None
    faults: tuple[str, ...]
    numpy: str

    @property
    def is_old(self) -> bool:
        """Whether its numbers are those of a version 1 file, saved again or not."""
        return self.lock is None or self.lock.secret == "version 1"


class Mismatch(BootjackError):
    """The run that was repeated, `fresh`, is not the saved one."""

    def __init__(self, text: str, fresh: Replicates, *, same_data: bool) -> None:
        super().__init__(text)
        self.fresh, self.same_data = fresh, same_data


class Refused(BootjackError):
    """The calls of the saved run are an error on these data."""


@dataclass(frozen=True)
class Restoring:
    """A run as its file gave it, and the arguments of `bj.load`."""

    saved: Replicates
    origin: Origin
    interface: Interface
    data: Any
    then: Then | None
    again: dict[str, Any]

    def require_complete(self) -> None:
        """Refuse, before anything is computed, unless the file and the caller give everything."""
        recipe, needed = self.origin.recipe, {}
        own = {name for call in recipe.making for name in call.arguments}
        for name in self.again.keys() - own - set(WHERE):
            raise unknown("argument of this run", name, [*sorted(own), *WHERE])
        columns = [column_names(each) for each in samples_in(self.data)]
        for i, call in enumerate(recipe.making if self.then else recipe.calls):
            for name in call.arguments:
                key = name if i < len(recipe.making) else "then"
                if key not in self.again and (why := self._lack(call, name, columns)):
                    needed[key] = why
        if needed:
            reasons = "; ".join(f"⟦{name}=⟧ {reason}" for name, reason in needed.items())
            made = python_lines(recipe, self.saved.n_resamples, self.saved.provenance.seed)[2:]
            example = ", ".join(
                "then=lambda boot: ..." if name == "then" else f"{name}=..." for name in needed
            )
            raise BootjackError(
                f"The file cannot restore this run by itself: {reasons}. Supply that yourself, as "
                f"in bj.load(path, data=data, {example}). The run was made by: {'; '.join(made)}"
            )

    def _lack(self, call: Call, name: str, columns: Sequence[Any]) -> str | None:
        """Why an argument cannot be taken from the file, if it cannot."""
        if omits(value := call.arguments[name]):
            return "held a function or values, which are never saved"
        added = tuple(self.again.get("fitted") or _fitted_names(call.arguments))
        if not (name in self.interface.settable(call.name) and self._plain(value, columns, added)):
            return "is more than plain arithmetic, and code from a file is never run"
        return None

    def _plain(self, value: Any, columns: Sequence[Any], added: tuple[str, ...]) -> bool:
        """A call's expressions see the data's columns, and those that its `fitted=` adds."""
        match value:
            case str():
                return all(is_plain(value, (*names, *added)) for names in columns)
            case {"call": inner, "arguments": named}:
                if not named.keys() <= self.interface.settable(inner):
                    return False
                added = _fitted_names(named)
        return all(self._plain(each, columns, added) for each in within(value))

    def restored(
        self, redrawn: Callable[[Replicates], Replicates] | None = None, **options: Any
    ) -> Replicates:
        """The saved replicates in their order, with a live estimator that is seen to give them.

        `options` are added to the saved ones, and `redrawn` replaces the bootstrap that they give.
        """
        saved, origin, steps = self.saved, self.origin, self.origin.recipe.steps
        # A derived term's constants read all of its parents' replicates. An old file lacks some.
        every = origin.order == "stand-ins" or (origin.is_old and steps)
        try:
            fresh = self._repeated(saved.n_resamples if every else 2, self.again | options)
        except (BootjackError, TypeError) as error:
            raise Refused(f"The saved run cannot be repeated on these data. {error}") from error
        if origin.lock is None or origin.lock.secret != "checksum":
            held = fresh.live("load").in_memory("This run was made with every row in memory")
            fresh = replace(fresh, estimator=held)
        draws = self._as_drawn(fresh)
        with blas.one_thread():
            result = self.interface.wrap(fresh if redrawn is None else redrawn(fresh))
        for step in () if self.then else steps:
            result = self.interface.call(result, step.name, self._decoded(step.arguments))
        result = self.then(result) if self.then else result
        boot = self._joined(self.interface.unwrap(result), draws)
        if not origin.is_old:
            boot.likelihoods.update(saved.likelihoods)
            if steps:
                pairs = zip(saved.calibrations(), boot.calibrations(), strict=True)
                boot.known[:] = [replace(a, rests_on=b.rests_on or a.rests_on) for a, b in pairs]
        return boot

    def _decoded(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        call, data = self.interface.call, self.data
        return decode({"dict": arguments}, lambda name, own: call(None, name, own, data))

    def _repeated(self, count: int, again: dict[str, Any]) -> Replicates:
        """The bootstrap, with that many replicates unless its scheme fixes their number."""
        making, result, again = self.origin.recipe.making, None, dict(again)
        for call in making:
            own = {name: again.pop(name) for name in call.arguments if name in again}
            own |= self._decoded({k: v for k, v in call.arguments.items() if k not in own})
            if call is making[-1]:
                fixed = schemes.resolve(own.get("scheme", "case")).fixed_count
                own |= again | {"rng": self.saved.provenance.seed}
                own["n_resamples"] = None if fixed else count
            result = self.interface.call(result, call.name, own, self.data)
        return self.interface.unwrap(result)

    def _as_drawn(self, fresh: Replicates) -> Array:
        """The replicates in their first order, unless they are stand-ins."""
        origin, draws, source = self.origin, self.saved.draws, fresh.live("load")
        if origin.lock is None:
            if secret_of(source, "version 1") == origin.secret:
                return draws
        elif (key := key_for(origin.lock, source)) is not None:
            return draws if origin.order == "stand-ins" else concealment.unshuffled(draws, key)
        text = (
            "These are not the data of the saved run: the columns in use differ in their values, "
            "rows or order. Pass the same data, or load the run without ⟦data=⟧."
        )
        raise Mismatch(text, fresh, same_data=False)

    def _joined(self, fresh: Replicates, draws: Array) -> Replicates:
        saved, spread = self.saved, fresh.spread
        if fresh.names != saved.names:
            raise BootjackError(
                "Repeating the run gives other terms than the saved ones. Pass the same data, with "
                "their levels in the same order, and the same functions."
            )
        if stand_ins := self.origin.order == "stand-ins":  # all were drawn again
            old, new = ([r.std_error for r in b.rows(method="normal")] for b in (saved, fresh))
            same = np.allclose(old, new, rtol=1e-3, atol=0, equal_nan=True)
        else:
            with blas.one_thread():
                every = bool(self.origin.faults) or not build.draws_as(self.origin.numpy)
                same = reproduces(fresh.live("load"), draws, spread=spread, every=every)
        if not same:
            text = (
                "Drawing the saved replicates again gives other values. The rows are in another "
                "order, a function or scheme that you passed differs, or this version of bootjack "
                f"or NumPy draws differently (it was saved with NumPy {self.origin.numpy}). Load "
                "the run without ⟦data=⟧, or run it again."
            )
            raise Mismatch(text, fresh, same_data=True)
        draws = fresh.draws if stand_ins else draws
        return replace(fresh, estimate=saved.estimate, draws=draws, known=[], likelihoods={})


def _fitted_names(arguments: Mapping[str, Any]) -> tuple[str, ...]:
    match arguments:
        case {"fitted": {"dict": dict(named)}}:
            return tuple(named)
    return ()
