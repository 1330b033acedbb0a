"""The ranks of a bootstrap's terms, or of the levels of a model's factor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bootjack.arrays import Array
from bootjack.errors import BootjackError, listing
from bootjack.inference.calibration import Calibration
from bootjack.inference.ranks import Stepped, rank_limits
from bootjack.inference.spread import SPREAD_ONLY
from bootjack.run.derived import Derivation, Derived
from bootjack.run.replicates import Replicates
from bootjack.run.selection import Patterns, matching
from bootjack.run.terms import Levels, Term


@dataclass(frozen=True)
class _Ranking:
    """Ranks within each of some contests."""

    contests: Sequence[Levels]
    sign: int

    def scores(self, contest: Levels, frame: pd.DataFrame) -> Array:
        """By (row, entrant). A term that an entrant does not read may be infinite."""
        values = frame[list(contest.terms)].to_numpy()
        if contest.coding is None:
            return self.sign * values
        with np.errstate(invalid="ignore"):
            return self.sign * np.column_stack(
                [values[:, w != 0] @ w[w != 0] for w in contest.coding]
            )

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        tables = (pd.DataFrame(self.scores(c, frame), columns=list(c.names)) for c in self.contests)
        return pd.concat([t.rank(axis=1, method="min", ascending=False) for t in tables], axis=1)


class _Ranks(Derived):
    """Whole numbers, which no rescaling moves."""

    narrowing = 1.0


def ranks(parent: Replicates, of: Patterns | None, ascending: bool) -> Replicates:
    """`of` is a factor of a model, or a pattern of terms."""
    own = parent.calibrations()
    if own[0].scheme in SPREAD_ONLY or parent.provenance.spread != 1:
        raise BootjackError(
            "This scheme's replicates give only the terms' spread, and not their ranks. Use "
            "⟦scheme='case'⟧."
        )
    ranking = _Ranking(_contests(parent, of), -1 if ascending else 1)
    if lone := [name for each in ranking.contests if len(each.names) < 2 for name in each.names]:
        raise BootjackError(f"There is no other term to rank with {listing(lone)}.")
    names = tuple(name for each in ranking.contests for name in each.names)
    derivation = Derivation(parent.names, {"": ranking}, {"": names})
    base = Calibration(own[0].n_units, own[0].n_strata, "quantile", own[0].scheme)
    known = [replace(base, boundary=each) for each in _limits(parent, ranking)]
    given = {term.name: term.facets for term in parent.terms}
    terms = [Term(name, null=math.nan, unit="rank", whole=True) for name in names]
    terms = [replace(term, facets=given.get(term.name, term.facets)) for term in terms]
    about = parent.provenance
    title = f"Ranks, from the {'lowest' if ascending else 'highest'}. {about.title}"
    estimator = parent.estimator and _Ranks(parent.estimator, derivation, terms, known)
    values = derivation(parent.estimate[None])[0], derivation(parent.raw)
    return Replicates(terms, *values, replace(about, title=title), estimator, known.copy())


def _limits(parent: Replicates, ranking: _Ranking) -> list[Stepped]:
    widths = np.array([row.conf_high - row.conf_low for row in parent.rows()])
    errors, draws = widths / (2 * ndtri(0.975)), parent.frame()
    estimate, found = pd.DataFrame(parent.estimate[None], columns=parent.index), []
    for contest in ranking.contests:
        scores = ranking.scores(contest, draws)
        own = errors[parent.index.get_indexer(contest.terms)]
        if contest.coding is not None:  # each level's error is stretched as its terms' are
            stretch = own / _spread(draws[list(contest.terms)].to_numpy())
            own = _spread(scores) * [stretch[w != 0].max(initial=1) for w in contest.coding]
        found += rank_limits(ranking.scores(contest, estimate)[0], scores, own)
    return found


def _spread(draws: Array) -> Array:
    return np.ma.masked_invalid(draws).std(axis=0).filled(np.nan)


def _contests(parent: Replicates, of: Patterns | None) -> list[Levels]:
    """A model's factor, or else the values of each statistic in each segment."""
    about = parent.provenance
    if about.loaded and len(about.loaded.recipe.making) > 1:
        parent.live("To rank a model's base level too, ranks")
    factors = parent.estimator.levels() if parent.estimator else []
    factors = [each for each in factors if set(each.terms) <= set(parent.names)]
    if of is None and len(factors) > 1:
        names = [each.factor[-1] for each in factors]
        raise BootjackError(f"Name the factor whose levels to rank: one of {listing(names)}.")
    if named := [each for each in factors if of is None or of in each.factor]:
        return named
    terms = [parent.terms[j] for j in matching(parent.names, "*" if of is None else of)]
    if whole := [each for each in factors if {*each.terms} == {term.name for term in terms}]:
        return whole
    families: dict[object, list[str]] = {}
    for term in [each for each in terms if not each.facets.contrast] or terms:
        facets = term.facets
        among = facets.statistic if facets.group is not None or facets.segment else None
        key = (among, facets.segment if facets.group is not None else None)
        families.setdefault(key, []).append(term.name)
    contests = list(families.values())
    if all(len(each) == 1 for each in contests):  # such as one group's term in each segment
        contests = [[name for (name,) in contests]]
    return [Levels((), tuple(each), tuple(each)) for each in contests]
