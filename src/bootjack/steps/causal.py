"""What a response schedule's replicates say of interventions: mean outcomes, and mediation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bootjack.effects.changes import reference_level
from bootjack.effects.terms import ALONE, Comparisons
from bootjack.engine import blas
from bootjack.errors import BootjackError, listing, unknown
from bootjack.models.coefficients import Coefficients
from bootjack.run import drawing
from bootjack.run.replicates import Replicates
from bootjack.run.terms import Facets, Term, common_value
from bootjack.steps.gformula import GFormula, Part
from bootjack.steps.graph import Graph
from bootjack.steps.joint import Joint
from bootjack.steps.paths import Intervention, trace
from bootjack.steps.population import Population
from bootjack.steps.shared import Narrowing

_INTERVENTION = (
    "These are what the interventions would do only if the fits are a response schedule: each "
    "model is right, it holds every common cause of its response and of what is set, and the "
    "settings occur at all values of those causes."
)
_MEDIATION = (
    "These are causal only if the models are right and their covariates hold every common cause "
    "of the treatment, the mediator and the outcome, none of which the treatment changes. "
    "Randomising the treatment does not secure that for the mediator."
)
_SCALES = {"difference": "-", "ratio": "/"}

Contrast = tuple[str, int, int]  # a name, an intervention's number, and another's or ALONE


def intervene(boot: Replicates, outcome: str, interventions: Any, scale: str) -> Replicates:
    """The mean outcome under each intervention, and each one against the first."""
    if not (isinstance(interventions, Mapping) and interventions) or not all(
        isinstance(each, Mapping) for each in interventions.values()
    ):
        raise BootjackError(
            "Give each intervention a label and its settings, as in "
            "{'never': {'x': 0}, 'always': {'x': 1}}. An empty dict changes nothing."
        )
    fits, labels = _Fits(boot, "intervene", outcome, scale), [*map(str, interventions)]
    contrasts = [(label, k, ALONE) for k, label in enumerate(labels)]
    contrasts += [
        (f"{labels[k]} {_SCALES[scale]} {labels[0]}", k, 0) for k in range(1, len(labels))
    ]
    asked = [Intervention(each) for each in interventions.values()]
    return fits.estimated(
        asked, contrasts, f"Mean {fits.outcome} under intervention", _INTERVENTION
    )


def mediation(
    boot: Replicates, outcome: str, treatment: str, mediator: Any, values: Any, scale: str
) -> Replicates:
    """The natural direct effect, with the mediator at its law under no treatment, and the rest."""
    fits = _Fits(boot, "mediation", outcome, scale)
    graph, outcome, last = fits.graph, fits.outcome, fits.graph.outcome(fits.outcome)
    named = [*map(graph.written, mediator if isinstance(mediator, list | tuple) else [mediator])]
    mediators = {graph.outcome(name).variable for name in named}
    for name in sorted(mediators) or [""]:
        if treatment not in graph.causes([name]) - {name} or name not in graph.causes(last.parents):
            raise BootjackError(
                f"The models have no path from {treatment!r} through {name!r} to {outcome!r}. Put "
                "the treatment in the mediator's formula, and the mediator in the outcome's."
            )
    early = graph.causes(mediators, past=[treatment]) & graph.equations.keys()
    direct = graph.causes(last.parents, past=[treatment, *mediators])
    if both := sorted(name for name in early & direct if treatment in graph.causes([name])):
        raise BootjackError(
            f"The treatment changes {listing(both)}, a common cause of the mediator and the "
            "outcome, so no data can tell the direct effect from the indirect. Name it as a "
            "mediator too, for the effect through both⟦, or set the mediator with intervene|⟧."
        )
    control, treated = _two_values(graph, treatment, values)
    held = {name: {treatment: control} for name in early}
    asked = [
        Intervention({treatment: control}),
        Intervention({treatment: treated}, held),
        Intervention({treatment: treated}),
    ]
    title = (
        f"Effect of {treatment} ({treated} against {control}) on {outcome}, through "
        f"{' and '.join(named)}{', as ratios' * (scale == 'ratio')}"
    )
    contrasts = [("direct", 1, 0), ("indirect", 2, 1), ("total", 2, 0)]
    return fits.estimated(asked, contrasts, title, _MEDIATION)


def _two_values(graph: Graph, treatment: str, values: Any) -> tuple[Any, Any]:
    if values is not None:
        if isinstance(values, str) or np.shape(values) != (2,) or len(set(values)) < 2:
            raise BootjackError(
                "⟦values=⟧ takes two different values: the control, then the treated."
            )
        control, treated = values
        return control, treated
    for design in (each.fitting.design for each in graph.equations.values()):
        for variable in design.variables:
            if variable.name == treatment and len(levels := variable.levels or ()) == 2:
                control = reference_level(design, variable)
                return control, next(level for level in levels if level != control)
    raise BootjackError(
        f"{treatment!r} has more than two values. Say which to compare, as in "
        "⟦values=(0, 1)|--values 0,1⟧."
    )


class _Fits:
    """The models of a bootstrap, as far as they lead to an outcome."""

    def __init__(self, boot: Replicates, action: str, outcome: str, scale: str) -> None:
        if scale not in _SCALES:
            raise unknown("scale", scale, _SCALES)
        self.boot, self.scale = boot, scale
        self.parent = boot.live(action).in_memory(f"{action} needs every row at once")
        if self.parent.run.scheme.draws_responses:
            raise BootjackError(f"{action} averages over resampled rows. Use ⟦scheme='case'⟧.")
        self.parts = _parts(self.parent)
        if not self.parts:
            raise BootjackError(
                f"{action} reads models' coefficients. Call it on the result of "
                "bj.together(...).bootstrap() or fit.bootstrap()."
            )
        self.graph = Graph.of({step: part.source.fitting for step, part in self.parts.items()})
        self.outcome = self.graph.written(outcome)

    def estimated(
        self, asked: Sequence[Intervention], contrasts: Sequence[Contrast], title: str, note: str
    ) -> Replicates:
        boot, graph, last = self.boot, self.graph, self.graph.outcome(self.outcome)
        design, source = last.fitting.design, self.parent.run.rows.source
        by_category = last.fitting.spec.shares
        prefixes = [f"{each}:" for each in design.categories or ()] if by_category else [""]
        terms, first, second = [], [], []
        for k, prefix in enumerate(prefixes):
            for name, a, b in contrasts:
                terms.append(self._term(prefix + name, k, is_level=b == ALONE))
                first.append(a * len(prefixes) + k)
                second.append(b if b == ALONE else b * len(prefixes) + k)
        if len({term.name for term in terms}) < len(terms):
            raise BootjackError(
                "Two terms would have one name. Give the interventions other labels."
            )
        compare = Comparisons(np.array(first), np.array(second), self.scale == "ratio")
        with blas.one_thread():
            people = Population.of(graph, graph.causes([last.variable]), source)
            worlds = [trace(graph, people, self.outcome, each) for each in asked]
            found = GFormula(
                self.parent, boot.raw, self.parts, people, worlds, compare, terms, last.step
            )
            draws = drawing.draw(found, 0, drawing.count_for(found, boot.n_resamples))
        about, notes = boot.provenance, []
        if (size := int(people.copies.sum())) != self.parent.run.units.n_obs:
            notes.append(f"The means are over the {size:,} rows that have every covariate.")
        if np.isnan(found.estimate).any():
            notes.append("The fits cannot predict some rows under these settings, which gives NaN.")
        made = Replicates.of(found, draws, about)
        return made.described(title=f"{title}. {about.title}", notes=(*about.notes, *notes, note))

    def _term(self, name: str, family: int, *, is_level: bool) -> Term:
        if is_level:
            return Term(name, null=np.nan, no_effect=common_value(family))
        return Term(name, null=float(self.scale == "ratio"), facets=Facets(contrast=self.scale))


def _parts(source: Any) -> dict[str, Part]:
    if isinstance(source, Coefficients):
        whole = Narrowing(None, source.run.units.count)
        return {source.fitting.design.response_name: Part(source, whole, slice(None))}
    shown = source.shown if isinstance(source, Joint) else {}
    return {
        step: Part(own, source.narrowings[step], span)
        for step, span in shown.items()
        if isinstance(own := source.members[step].estimator, Coefficients)
    }
