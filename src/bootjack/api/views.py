"""What a reader is shown of a fit or a bootstrap."""

from bootjack.api.fit import Fit, wald_table
from bootjack.api.results import Bootstrap
from bootjack.display.text import View, number


def _interval(low: float, high: float, scale: float) -> str:
    return f"({number(low, scale)}, {number(high, scale)})"


def fit_view(fit: Fit, *, vcov: str | None = None, level: float = 0.95) -> View:
    errors = fit.model_errors(vcov)
    rows = [
        [term, number(estimate, se), number(se, se), _interval(low, high, se), f"{p:.2g}"]
        for term, estimate, se, low, high, p in wald_table(fit.coef, errors, level).itertuples()
    ]
    facts = (*fit.fitting.facts, f"log likelihood {fit.loglik:.2f}", f"{errors.vcov} errors")
    header = ["term", "estimate", "std error", f"{100 * level:g}% interval", "p-value"]
    return View(fit.fitting.title, ["; ".join(facts)], header, rows, fit.notes())


def bootstrap_view(
    boot: Bootstrap,
    *,
    level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    simultaneous: bool = False,
) -> View:
    about, rows = boot.about, boot.tables.rows(level, method, alternative, simultaneous)
    methods = list(dict.fromkeys(row.method for row in rows))
    header = ["term", "estimate", "std error", f"{100 * level:g}% interval"]
    cells = [
        [term, number(r.estimate, se), number(se, se), _interval(r.conf_low, r.conf_high, se)]
        for term, r in zip(boot.terms, rows, strict=True)
        for se in [r.std_error]
    ]
    kind = f"{'Simultaneous intervals' if simultaneous else 'Intervals'}: {', '.join(methods)}"
    if len(methods) > 1:
        header.append("method")
        for line, row in zip(cells, rows, strict=True):
            line.append(row.method)
    if boot.model_errors is not None and alternative == "two-sided" and not simultaneous:
        errors = boot.model_errors()
        header += ["model's error", "model's interval"]
        kind += f"; the model's own are Wald intervals (vcov: {errors.vcov})"
        own = wald_table(boot.estimate, errors, level).itertuples(index=False)
        for line, row, (_, se, low, high, _) in zip(cells, rows, own, strict=True):
            scale = row.std_error if row.std_error > 0 else se
            line += [number(se, scale), _interval(low, high, scale)]
    seed = "" if about.seed is None else f"; seed {about.seed}"
    lines = ["; ".join(about.facts), f"{boot.n_resamples:,} replicates: {about.scheme}{seed}", kind]
    return View(about.title, [line for line in lines if line], header, cells, boot.notes(rows))
