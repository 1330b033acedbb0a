"""The default likelihoods that go into a saved run, and their return from it."""

import inspect
from dataclasses import replace

from bootjack.bayes.defaults import default_likelihood
from bootjack.bayes.forms import FORMS, Likelihood
from bootjack.errors import listing, warn
from bootjack.run.replicates import Replicates

_BUDGET = 5e9  # operations on all the tables of a model together: a few seconds
_FEWEST = 12  # tables, which cost little beside the bootstrap itself however large the data


def saved_likelihoods(boot: Replicates) -> list[Likelihood | None]:
    """By term. A large model has those of its first terms, and those that were already used."""
    cost = 0 if boot.estimator is None else boot.estimator.likelihood_cost()
    most = max(int(_BUDGET / cost), _FEWEST) if cost else len(boot.names)
    skipped = [term for term in boot.names[most:] if term not in boot.likelihoods]
    if skipped:
        warn(
            f"To keep saving quick, the likelihoods of {listing(skipped, 3)} are left out. Their "
            "implied priors and posteriors will need ⟦bj.load(path, data=frame), unless you call "
            "bj.implied_prior(boot, term) before saving|--data, unless you name them with "
            "--implied-prior when you save⟧."
        )
    found = [default_likelihood(boot, term) for term in boot.names[:most]]
    found += map(boot.likelihoods.get, boot.names[most:])
    return [each if type(each) is Likelihood else None for each in found]


def restored_likelihood(saved: Likelihood) -> Likelihood:
    """The likelihood, or a ValueError if its parameters do not fit its form."""
    if saved.form in FORMS:
        count = len(inspect.signature(FORMS[saved.form]).parameters) - 1
        return replace(saved, parameters=saved.parameters.reshape(count))
    if saved.form != "table" or saved.parameters.shape[1] < 3:
        raise ValueError("a likelihood has an unknown form, or too few coefficients")
    return saved
