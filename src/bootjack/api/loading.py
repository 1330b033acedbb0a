"""Loading a saved run."""

from collections.abc import Callable
from typing import Any

from bootjack.api import likelihoods, models, quantiles, statistics, together, treatment
from bootjack.api.fit import Fit
from bootjack.api.results import Bootstrap, stored_in
from bootjack.data.stored import stored
from bootjack.saving import runs
from bootjack.saving.files import FilePath
from bootjack.saving.interface import Interface

_INTERFACE = Interface(
    (likelihoods, models, quantiles, statistics, together, treatment),
    (Fit, together.Together, treatment.TreatmentEffect, Bootstrap),
    Bootstrap,
    stored_in,
)


def load(
    path: FilePath,
    data: Any = None,
    *,
    then: Callable[[Bootstrap], Bootstrap] | None = None,
    **again: Any,
) -> Bootstrap:
    """Read a run that `Bootstrap.save` wrote. No code in the file is ever run.

    Without the data it gives the same summaries, plots, implied priors and report, from the same
    replicates in another order.

    Args:
        path: The file.
        data: The data of the run. They are checked, and bring back the order of the replicates
            and what needs them: `extend`, `weights`, `resample`, `influence`, effects and the
            jackknife of derived quantities.
        then: If the saved quantities were derived by functions of yours, a function that derives
            them from the original bootstrap, such as `lambda boot: boot.derive(...)`.
        **again: The arguments of the run that a file does not hold: a function as `statistic`, a
            `scheme` with a function, or an array as `cluster`, say. The error names any that are
            needed. `workers`, `executor` and `progress` may be given too.

    Returns:
        The `Bootstrap` that was saved.

    Examples:
        >>> minutes = np.arange(30.0)
        >>> bj.bootstrap(minutes, "mean", n_resamples=199, rng=1).save("minutes.bj")
        >>> bj.load("minutes.bj").n_resamples
        199
        >>> bj.load("minutes.bj", data=minutes).extend(100).n_resamples
        299
    """
    return Bootstrap(runs.load(path, _INTERFACE, stored(data), then, again))
