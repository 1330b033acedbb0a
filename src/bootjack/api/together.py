"""Several fits and statistics on shared resamples."""

import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from bootjack.api.fit import Fit, fitting_of
from bootjack.api.launch import Resampling
from bootjack.api.results import Bootstrap
from bootjack.arrays import Seed
from bootjack.display.shown import Shown
from bootjack.display.text import View
from bootjack.engine import blas
from bootjack.errors import BootjackError, listing
from bootjack.interrupt import uninterrupted
from bootjack.notes import within
from bootjack.run.provenance import Call, Provenance, Public
from bootjack.schemes import Scheme
from bootjack.steps.joint import Joint
from bootjack.steps.members import FitStep, Step, statistic_beside
from bootjack.steps.shared import SharedRows

if TYPE_CHECKING:
    from bootjack.schedules import Schedule


class Together(Shown):
    """Fits and statistics that are to share each resample. Make one with `bj.together`.

    Examples:
        >>> d = {"x": [0, 1, 2, 3, 4], "m": [1, 0, 3, 2, 5], "y": [2, 1, 5, 6, 8]}
        >>> bj.together(m=bj.linear("m ~ x", d), y=bj.linear("y ~ m", d)).schedule().parents["y"]
        ('m',)
    """

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = dict(given)
        self._fits = {name: fitting_of(it) for name, it in given.items() if isinstance(it, Fit)}
        self._steps: dict[str, Step] = {
            name: FitStep(self._fits[name])
            if name in self._fits
            else statistic_beside(self._fits, name, each)
            for name, each in given.items()
        }
        self._shared = SharedRows.of({name: step.rows for name, step in self._steps.items()})

    @property
    def facts(self) -> tuple[str, ...]:
        """What its heading says of the data."""
        fits, facts = self._fits, [f"{self._shared.units.n_obs:,} rows"]
        for name, fitting in fits.items():
            outcome = fitting.facts[-1] if fitting.design.categories else None  # it says whose
            for k, fact in enumerate(fitting.facts):
                common = k > 0 and all(fact in each.facts for each in fits.values())
                facts.append(fact if common or fact in (facts[0], outcome) else f"{name}: {fact}")
        return tuple(dict.fromkeys(facts))

    def notes(self) -> list[str]:
        """What a reader should know of each step: dropped rows, collinear terms, separation."""
        own = {name: step.rows.notes for name, step in self._steps.items()}
        own |= {name: fitting.notes for name, fitting in self._fits.items()}
        return [within(name + ": {}", note) for name, notes in own.items() for note in notes]

    def bootstrap(
        self,
        scheme: str | Scheme = "case",
        n_resamples: int | None = None,
        *,
        rng: Seed = None,
        strata: Any = None,
        precision: float | None = None,
        workers: int | None = None,
        executor: Any = None,
        progress: bool | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Bootstrap:
        """Redo every step on each of many resamples. The terms are named `step:term`.

        The arguments are those of `Fit.bootstrap`. The scheme must weigh rows or clusters: one
        that draws a model's responses cannot be shared.
        """
        named = self._given | {name: fitting.call for name, fitting in self._fits.items()}
        calls = (Call("together", {"named": Public(named)}),)
        about = Provenance(self._title, self.facts, notes=(*self.notes(),), calls=calls)
        asked = Resampling(
            n_resamples, rng, strata, precision, workers, executor, progress, checkpoint
        )
        return asked.of(partial(Joint, self._steps, scheme, strata=strata), about)

    def schedule(self, *, resample: bool = True) -> "Schedule":
        """The fits as one response schedule, with the other columns drawn as rows of the data.

        With `resample=False` those are the data's rows in order. A cycle is an error.
        """
        with uninterrupted():
            from bootjack.steps.schedule import schedule

        return schedule(self._fits, resample=resample)

    @property
    def _title(self) -> str:
        return "; ".join(
            self._fits[name].title if name in self._fits else name for name in self._steps
        )

    def view(self) -> View:
        """The steps as they are printed."""
        rows = [
            [name, fit.title if (fit := self._fits.get(name)) else "statistic", f"{n:,}"]
            for name, step in self._steps.items()
            for n in [step.rows.units.n_obs]
        ]
        return View("Steps on shared resamples", [], ["", "step", "rows"], rows, self.notes())


def together(named: Mapping[str, Any] | None = None, **steps: Any) -> Together:
    """Put fits and statistics on shared resamples, each on its own complete rows.

    `derive` and `test` can then compare them. Where one fit's response enters another's formula,
    they are a response schedule, for `Bootstrap.intervene` and `Bootstrap.mediation`.

    Args:
        named: Steps by name, for names that are not identifiers.
        **steps: Each a fit, or a statistic as for `bj.bootstrap`. The fits must have the same
            data, clusters and frequencies. A statistic takes those and the weights from them.

    Returns:
        The steps, ready for `.bootstrap()`.

    Examples:
        >>> d = {"t": [0, 1] * 4, "m": [1, 3, 2, 5, 3, 4, 2, 4], "y": [1, 4, 2, 6, 3, 5, 2, 5]}
        >>> both = bj.together(a=bj.linear("y ~ t", d), b=bj.linear("y ~ t + m", d))
        >>> boot = both.bootstrap(n_resamples=99, rng=1)
        >>> boot.derive(change=lambda c: c["b:t"] - c["a:t"]).estimate.round(2).tolist()
        [-2.0]
    """
    if not isinstance(named, Mapping | None):
        raise BootjackError("Give each step a name, as in bj.together(m=mediator, y=outcome).")
    given = {str(name): each for name, each in (named or {}).items()}
    if twice := given.keys() & steps.keys():
        raise BootjackError(f"{listing(twice)} is in the dict and also a keyword. Give it once.")
    given |= steps
    if not any(isinstance(each, Fit) for each in given.values()):
        raise BootjackError(
            "bj.together needs at least one fit. Statistics alone share their resamples in "
            "bj.bootstrap(data, {'a': ..., 'b': ...})."
        )
    with blas.one_thread():
        return Together(given)
