"""The default likelihoods that go into a saved run, and their return from it."""

import inspect
from typing import Any, cast

import numpy as np

from bootjack.bayes.defaults import default_likelihood
from bootjack.bayes.forms import FORMS, Likelihood
from bootjack.errors import listing, warn
from bootjack.models.coefficients import Coefficients
from bootjack.run.replicates import Replicates
from bootjack.saving import schema

_BUDGET = 5e9  # operations on all the tables of a model together: a few seconds
_FEWEST = 12  # tables, which cost little beside the bootstrap itself however large the data


def saved_likelihoods(boot: Replicates) -> list[schema.Likelihood | None]:
    """By term. A large model has those of its first terms, and those that were already used."""
    most = _affordable(boot)
    skipped = [term for term in boot.names[most:] if term not in boot.likelihoods]
    if skipped:
        warn(
            f"To keep saving quick, the likelihoods of {listing(skipped, 3)} are left out. Their "
            "implied priors and posteriors will need bj.load(path, data=frame), unless you call "
            "bj.implied_prior(boot, term) before saving."
        )
    found = [default_likelihood(boot, term) for term in boot.names[:most]]
    found += map(boot.likelihoods.get, boot.names[most:])
    return [_saved(each) if type(each) is Likelihood else None for each in found]


def _affordable(boot: Replicates) -> int:
    source, count = boot.estimator, len(boot.names)
    if not isinstance(source, Coefficients) or source.model.problem.quadratic:
        return count  # closed forms
    work = source.model.eta.size * (800 + count**2) + 2 * count**3 + 4e6
    return max(int(_BUDGET / work), _FEWEST)


def _saved(found: Likelihood) -> schema.Likelihood:
    rows = tuple(map(tuple, np.atleast_2d(found.parameters).tolist()))
    low, high = found.support
    return schema.Likelihood(
        name=found.name,
        form=cast(Any, found.form),
        parameters=rows,
        support=(low, high),
        n=found.n,
        notes=found.notes,
        ignores=cast(Any, found.ignores),
        ratio_df=found.ratio_df,
    )


def restored_likelihood(saved: schema.Likelihood) -> Likelihood:
    """The likelihood, or a ValueError if its parameters do not fit its form."""
    table = np.array(saved.parameters, float, ndmin=2)
    if saved.form in FORMS:
        table = table.reshape(len(inspect.signature(FORMS[saved.form]).parameters) - 1)
    elif table.shape[1] < 3:
        raise ValueError("a likelihood has too few coefficients")
    return Likelihood(
        name=saved.name,
        form=saved.form,
        parameters=table,
        support=saved.support,
        n=saved.n,
        notes=saved.notes,
        ignores=saved.ignores,
        ratio_df=saved.ratio_df,
    )
