"""The result of a bootstrap."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from bootjack.data.stored import opened
from bootjack.display.shown import Shown
from bootjack.display.text import View
from bootjack.errors import BootjackError
from bootjack.inference.covariance import covariance
from bootjack.inference.methods import require_method
from bootjack.interrupt import uninterrupted
from bootjack.reports import tables
from bootjack.reports.joint import JointTest, joint_test
from bootjack.reports.views import Intervals, view_of_rows
from bootjack.run.derived import derive
from bootjack.run.estimator import require_replicate
from bootjack.run.external import read_replicates
from bootjack.run.facets import facet_columns
from bootjack.run.families import Adjustment
from bootjack.run.influence import most_influential
from bootjack.run.provenance import Call, Public
from bootjack.run.ranks import ranks
from bootjack.run.replicates import Replicates
from bootjack.run.selection import Patterns, as_patterns, select


class Bootstrap(Shown):
    """Stored replicates of some terms. Every interval, effect, prior and plot reads them.

    Make one with `bj.bootstrap`, `Fit.bootstrap`, `Bootstrap.from_replicates` or `bj.load`.

    Examples:
        >>> boot = bj.bootstrap([1, 4, 2, 8], rng=1)
        >>> boot.terms, boot.n_resamples, boot.seed
        (('mean',), 9999, 1)
    """

    __slots__ = ("_stored",)

    def __init__(self, stored: Replicates) -> None:
        self._stored = stored

    @classmethod
    def from_replicates(cls, draws: Any, estimate: Any, *, n: int | None = None) -> "Bootstrap":
        """Take replicates that another tool made.

        Args:
            draws: One term's replicates, or a table with a column for each term.
            estimate: The value of each term on the full data.
            n: The number of independent units in the data. If it is given, the default interval
                is widened for a small sample.

        Examples:
            >>> bj.Bootstrap.from_replicates([1.0, 2.0, 4.0], estimate=2).n_resamples
            3
        """
        return cls(read_replicates(draws, estimate, n))

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the terms."""
        return self._stored.names

    @property
    def estimate(self) -> pd.Series:
        """Each term on the full data."""
        return pd.Series(self._stored.estimate, self._stored.index, name="estimate", copy=True)

    @property
    def replicates(self) -> pd.DataFrame:
        """Replicates by terms: NaN where undefined, and ±inf where there is no finite maximum."""
        return self._stored.frame()

    @property
    def n_resamples(self) -> int:
        """The number of replicates."""
        return self._stored.n_resamples

    @property
    def seed(self) -> int | None:
        """The `rng` that repeats this run."""
        return self._stored.provenance.seed

    @property
    def facts(self) -> tuple[str, ...]:
        """What the heading says of the data, such as the rows used and the event."""
        return tuple(self._stored.provenance.facts)

    @property
    def facets(self) -> pd.DataFrame:
        """By term, its `statistic` and any `group`, `contrast` and `segment`, to filter by."""
        return pd.DataFrame(facet_columns(self._stored.terms), self._stored.index)

    def summary(
        self,
        level: float = 0.95,
        method: str = "auto",
        *,
        alternative: str = "two-sided",
        simultaneous: bool = False,
        p_values: bool = False,
        adjust: str | None = None,
    ) -> pd.DataFrame:
        """A row for each term, with its standard error and interval.

        With segments, ratios or lifts, it ends with the columns of `facets`.

        Args:
            level: The confidence level.
            method: "auto", "percentile", "basic", "normal", "bc", "bca", "studentized" or
                "jackknife". The `method` column names the one that was used.
            alternative: "less" gives an upper limit alone, and "greater" a lower one.
            simultaneous: Widen the intervals so that all hold at once (sup-t).
            p_values: Add each term's default `null` and its own `p_value`.
            adjust: Add those and `p_adjusted`, as `p_value` gives it.

        Examples:
            >>> bj.bootstrap([1, 4, 2, 8], rng=1).summary(0.9)["estimate"].tolist()
            [3.75]
        """
        asked, nulls = Intervals(level, method, alternative, simultaneous), self._stored.nulls
        adjustment = Adjustment.of(self._stored, adjust, None)
        tested = nulls if p_values or adjustment else None
        return tables.summary_of(self._stored, asked.rows(self._stored), asked, tested, adjustment)

    def table(
        self,
        level: float = 0.95,
        method: str = "auto",
        *,
        alternative: str = "two-sided",
        simultaneous: bool = False,
        p_values: bool = False,
        null: float | Mapping[str, float] | None = None,
        adjust: str | None = None,
    ) -> tables.ResultTable:
        """`summary` as it is printed, with its heading and notes. A `null` is as for `p_value`.

        Examples:
            >>> bj.bootstrap([1, 4, 2, 8], rng=1).table(null=3).view().header[-2:]
            ['null', 'p-value']
        """
        asked = Intervals(level, method, alternative, simultaneous)
        adjustment = Adjustment.of(self._stored, adjust, null)
        tested = p_values or adjustment or null is not None
        nulls = self._stored.nulls_given(null) if tested else None
        return tables.of_intervals(self._stored, asked, nulls, adjustment)

    def view(self) -> View:
        """What is printed, in parts."""
        return view_of_rows(self._stored, self._stored.rows(), Intervals())

    def check_method(self, method: str) -> None:
        """Refuse an interval method that is unknown or not valid for the scheme, at no cost."""
        require_method(method, self._stored.calibrations()[0])

    def notes(self) -> list[str]:
        """What a reader should know: dropped rows, separation, undefined replicates and so on."""
        return self._stored.notes()

    def p_value(
        self,
        null: float | Mapping[str, float] | None = None,
        *,
        method: str = "auto",
        alternative: str = "two-sided",
        adjust: str | None = None,
    ) -> pd.Series:
        """One minus the level at which each term's interval just reaches the null.

        Args:
            null: One value, or one for some of the terms. The default is a term's value when
                there is no effect. One that has none, such as a group's own mean, gets NaN.
            method: As for `summary`.
            alternative: As for `summary`.
            adjust: Allow for the number of tests: "stepdown" (Romano and Wolf's, from the
                replicates), "holm", or "fdr" (Benjamini and Hochberg's). If there are contrasts,
                the family is those and any term that `null` names, and the others get NaN.

        Examples:
            >>> bool(bj.bootstrap([1, 4, 2, 8], rng=1).p_value(3).iloc[0] > 0.05)
            True
        """
        nulls, adjustment = (
            self._stored.nulls_given(null),
            Adjustment.of(self._stored, adjust, null),
        )
        values = self._stored.p_values(nulls, method, alternative)
        if adjustment:
            values = adjustment.p_values(self._stored, values, nulls, method, alternative).tolist()
        return pd.Series(values, self._stored.index, name="p_value")

    def select(self, terms: Patterns, *more: str) -> "Bootstrap":
        """Some of the terms, so that simultaneous intervals, plots and notes are of those alone.

        Args:
            terms: A name or a list of names. In one, `*` stands for any text.
            *more: More names.

        Returns:
            The same replicates of those terms, in the order asked for.

        Examples:
            >>> boot = bj.bootstrap([1, 4, 2, 8], ["mean", "median", "sd"], rng=1)
            >>> boot.select("sd", "me*").terms
            ('sd', 'mean', 'median')
        """
        patterns = [*as_patterns(terms), *more]
        return _step(select(self._stored, patterns), "select", terms=Public(patterns))

    def test(
        self, terms: Patterns = "*", null: float | Mapping[str, float] | None = None
    ) -> JointTest:
        """Test that several terms all have their null values.

        It is Wald's test on the replicates' covariance, with Hotelling's allowance for few units.
        Where a covariance would mislead, as with few events, it is Bonferroni's rule.

        Args:
            terms: As for `select`; by default, all.
            null: As for `p_value`.

        Returns:
            The test, with its `p_value`.

        Examples:
            >>> fit = bj.linear("foodexp ~ income", bj.read_table("examples/data/engel.csv"))
            >>> fit.bootstrap(rng=1).test(null={"income": 0.5, "Intercept": 150}).p_value > 0.05
            True
        """
        return joint_test(select(self._stored, terms), null)

    def covariance(self) -> pd.DataFrame:
        """The covariance of the replicates; NaN for a term that has no finite standard error.

        Examples:
            >>> bj.bootstrap([1, 4, 2, 8], rng=1).covariance().shape
            (1, 1)
        """
        values = covariance(self._stored.estimate, self._stored.draws, self._stored.calibrations())
        return pd.DataFrame(values, self._stored.index, self._stored.index)

    def influence(self, term: str | None = None, *, top: int | None = 10) -> pd.DataFrame:
        """The rows or clusters whose deletion would move a term most.

        Gives the term `without` each, that `change`, and the change `in_std_errors`.

        Examples:
            >>> boot = bj.bootstrap([1, 4, 2, 8], rng=1)
            >>> boot.influence(top=1)["without"].round(2).tolist()
            [2.33]
        """
        return most_influential(self._stored, self._stored.position(term), top)

    def influence_table(
        self, term: str | None = None, *, top: int | None = 10
    ) -> tables.ResultTable:
        """`influence`, as a `ResultTable` to print or to put in a `Report`."""
        return tables.of_influence(self._stored, self._stored.position(term), top)

    def weights(self, i: int) -> pd.Series:
        """Replicate i's weight on each kept row, your own weights included.

        Examples:
            >>> int(bj.bootstrap([1, 4, 2, 8], rng=1).weights(0).sum())
            4
        """
        return self._stored.live("weights").weights(require_replicate(i, self.n_resamples))

    def resample(self, i: int) -> Any:
        """Replicate i as data, in the type that you gave.

        Examples:
            >>> len(bj.bootstrap([1, 4, 2, 8], rng=1).resample(0))
            4
        """
        return self._stored.live("resample").resample(require_replicate(i, self.n_resamples))

    def derive(self, named: Any = None, /, **functions: Any) -> "Bootstrap":
        """New quantities, each a function of a frame of replicates by terms.

        For example, `boot.derive(odds=lambda c: np.exp(c["age"]))`. Names that are not Python
        identifiers go in a dict. The default null is the function's value when there is no
        effect: 1 for these odds, and 0 for a difference or a lift.

        A function may give several columns, as a frame, a dict or a matrix. They are named as
        `odds[age]` is, or by their own labels if the function is passed without a name.

        Examples:
            >>> boot = bj.bootstrap([1, 4, 2, 8], rng=1)
            >>> boot.derive(twice=lambda c: 2 * c["mean"]).estimate.tolist()
            [7.5]
        """
        functions = {**({"": named} if callable(named) else named or {}), **functions}
        return _step(derive(self._stored, functions), "derive", functions=functions)

    def ranks(self, of: Patterns | None = None, *, ascending: bool = False) -> "Bootstrap":
        """The terms' ranks, with limits that count the terms clearly above and clearly below.

        Groups and models are ranked within each statistic and segment, without their contrasts.
        Of a model with a factor, its levels are ranked, and the base level is one of them.

        Args:
            of: A factor of the model; or the terms, as for `select`.
            ascending: Whether the lowest value is ranked 1, as for a loss.

        Examples:
            >>> bj.bootstrap({"a": [1, 4, 2], "b": [5, 9, 7]}, rng=1).ranks().estimate.tolist()
            [2.0, 1.0]
        """
        asked = Public(list(of)) if isinstance(of, list | tuple) else of
        return _step(ranks(self._stored, of, ascending), "ranks", of=asked, ascending=ascending)

    def extend(
        self, n_resamples: int | None = None, *, precision: float | None = None
    ) -> "Bootstrap":
        """A new result with more replicates: those that a longer run would have drawn.

        Args:
            n_resamples: How many more.
            precision: Or else as many as bring the Monte Carlo error of every default limit
                under this share of its term's standard error, such as 0.01.

        Examples:
            >>> bj.bootstrap([1, 4, 2, 8], rng=1).extend(1).n_resamples
            10000
        """
        if (n_resamples is None) == (precision is None):
            raise BootjackError("Give either the number of replicates to add, or ⟦precision=⟧.")
        longer = self._stored
        longer.live("extend")
        if n_resamples is not None:
            longer = longer.extended(n_resamples)
        while precision is not None and (count := longer.shortfall(precision)):
            longer = longer.extended(count)
        return Bootstrap(longer)

    def effect(self, variable: str | None = None, *, scale: str = "difference") -> "Bootstrap":
        """A model's average effect of a variable, or of each, on the expected response.

        A factor or a 0/1 variable gets contrasts, and any other number a slope. With
        `scale="ratio"` they are ratios of averages, a number's comparing x + 1 with x.

        Examples:
            >>> fit = bj.poisson("y ~ x", {"x": [0, 1] * 4, "y": [1, 3, 2, 5, 3, 4, 2, 4]})
            >>> fit.bootstrap(n_resamples=99, rng=1).effect("x").estimate.round(2).tolist()
            [2.0]
        """
        with uninterrupted():
            from bootjack.effects.quantities import effect

        return _step(
            effect(self._stored, variable, scale=scale), "effect", variable=variable, scale=scale
        )

    def ratios(self) -> "Bootstrap":
        """A model's odds ratios or rate ratios: the exponentials of its coefficients.

        Examples:
            >>> fit = bj.poisson("y ~ x", {"x": [0, 1] * 4, "y": [1, 3, 2, 5, 3, 4, 2, 4]})
            >>> fit.bootstrap(n_resamples=99, rng=1).ratios().estimate.round(2).tolist()
            [2.0, 2.0]
        """
        with uninterrupted():
            from bootjack.effects.quantities import ratios

        return _step(ratios(self._stored), "ratios")

    def predict(
        self, data: Any, *, average: bool = False, offset: Any = None, exposure: Any = None
    ) -> "Bootstrap":
        """A model's expected response or shares at each row of new data, or their average.

        Examples:
            >>> fit = bj.poisson("y ~ x", {"x": [0, 1] * 4, "y": [1, 3, 2, 5, 3, 4, 2, 4]})
            >>> fit.bootstrap(n_resamples=99, rng=1).predict({"x": [1]}).estimate.round(2).tolist()
            [4.0]
        """
        with uninterrupted():
            from bootjack.effects.quantities import predictions

        options = {"average": average, "offset": offset, "exposure": exposure}
        data = opened(data)
        return _step(predictions(self._stored, data, **options), "predict", data=data, **options)

    def curve(self, variable: str, *, at: Any = None, others: str = "average") -> "Bootstrap":
        """A model's expected response along one variable, which `plot` draws with its band.

        Args:
            variable: The column that changes.
            at: Its values. By default, up to 41 round numbers across the middle 98% of the rows.
            others: "average" averages over the rows of each resample. "typical" holds each other
                number at its median, and each factor at its commonest level.

        Returns:
            A term for each value.

        Examples:
            >>> fit = bj.linear("y ~ x", {"x": [0, 1, 2] * 3, "y": [1, 3, 5, 2, 4, 6, 0, 2, 4]})
            >>> fit.bootstrap(n_resamples=99, rng=1).curve("x").estimate.round(2).to_dict()
            {'x=0': 1.0, 'x=1': 3.0, 'x=2': 5.0}
        """
        with uninterrupted():
            from bootjack.effects.quantities import curve

        made = curve(self._stored, variable, at, others)
        values = None if at is None else Public([*at])
        return _step(made, "curve", variable=variable, at=values, others=others)

    def intervene(
        self,
        outcome: str,
        interventions: Mapping[str, Mapping[str, Any]],
        *,
        scale: str = "difference",
    ) -> "Bootstrap":
        """The mean outcome if some variables were set, by the g-formula (Robins 1986).

        Each replicate averages over its own rows, and sums over the modelled variables that lie
        between by its own fits.

        Args:
            outcome: The response of one of the fits, or its step's name.
            interventions: Settings by label. A setting is a value, or a rule: a function of
                variables by name, as `lambda age: age > 50`. `{}` changes nothing.
            scale: How each is compared with the first: "difference" or "ratio".

        Returns:
            Each mean, and each comparison.

        Examples:
            >>> fit = bj.poisson("y ~ x", {"x": [0, 1] * 4, "y": [1, 3, 2, 5, 3, 4, 2, 4]})
            >>> boot = fit.bootstrap(n_resamples=99, rng=1)
            >>> boot.intervene("y", {"off": {"x": 0}, "on": {"x": 1}}).estimate.round(2).to_dict()
            {'off': 2.0, 'on': 4.0, 'on - off': 2.0}
        """
        with uninterrupted():
            from bootjack.steps.causal import intervene

        made = intervene(self._stored, outcome, interventions, scale)
        asked = Public({str(label): Public(each) for label, each in interventions.items()})
        return _step(made, "intervene", outcome=outcome, interventions=asked, scale=scale)

    def mediation(
        self,
        outcome: str,
        *,
        treatment: str,
        mediator: str | Sequence[str],
        values: Sequence[Any] | None = None,
        scale: str = "difference",
    ) -> "Bootstrap":
        """A treatment's natural direct and indirect effects, from the fits of `bj.together`.

        Args:
            outcome: The response of one of the fits, or its step's name.
            treatment: The column that is set.
            mediator: The response of another fit, or several for the effect through any of them.
            values: The control's value and the treated's, if the treatment has over two.
            scale: "difference", or "ratio", under which `total` is the product of the others.

        Returns:
            `direct`, with the mediator at its law under the control; `indirect`; and `total`.

        Examples:
            >>> d = {"t": [0, 1] * 4, "m": [1, 3, 2, 5, 3, 4, 2, 4], "y": [1, 4, 2, 6, 3, 5, 2, 5]}
            >>> fits = bj.together(m=bj.linear("m ~ t", d), y=bj.linear("y ~ t + m", d))
            >>> boot = fits.bootstrap(n_resamples=99, rng=1)
            >>> boot.mediation("y", treatment="t", mediator="m").estimate.round(2).to_dict()
            {'direct': 1.0, 'indirect': 2.0, 'total': 3.0}
        """
        with uninterrupted():
            from bootjack.steps.causal import mediation

        made = mediation(self._stored, outcome, treatment, mediator, values, scale)
        asked: dict[str, Any] = {"outcome": outcome, "treatment": treatment, "scale": scale}
        asked["mediator"] = mediator if isinstance(mediator, str) else Public([*mediator])
        asked["values"] = None if values is None else Public([*values])
        return _step(made, "mediation", **asked)

    def validate(self, metrics: Any = None) -> pd.DataFrame:
        """How well a model would predict new data, which is worse than it predicts its own.

        Each replicate's fit is scored on its resample, on the data, and on the rows left out.

        Args:
            metrics: Names from `bj.stats`, such as "auc", "brier", "log_loss", "accuracy" or "mae".
                The default is "auc" and "brier" for two outcomes, and otherwise "r2" and "rmse".

        Returns:
            A row for each metric: `apparent`, `optimism`, `corrected` (the one less the other),
            `out_of_bag` and `632_plus` (Efron and Tibshirani 1997).

        Examples:
            >>> fit = bj.linear("y ~ x", {"x": range(12), "y": [1, 3, 2, 5, 3, 4] * 2})
            >>> scores = fit.bootstrap(n_resamples=199, rng=1).validate("rmse")
            >>> bool(scores.loc["rmse", "corrected"] > scores.loc["rmse", "apparent"])
            True
        """
        with uninterrupted():
            from bootjack.steps.validation import validate

        return validate(self._stored, metrics)

    def willingness_to_pay(self, price: str) -> "Bootstrap":
        """In a choice model, the change in price that offsets one unit of each other term.

        Examples:
            >>> trips = bj.read_table("examples/data/modechoice.csv")
            >>> fit = bj.choice("choice ~ gc + ttme", trips, choice_set="individual")
            >>> len(fit.bootstrap(n_resamples=99, rng=1).willingness_to_pay("gc").terms)
            1
        """
        with uninterrupted():
            from bootjack.effects.quantities import willingness_to_pay

        return _step(willingness_to_pay(self._stored, price), "willingness_to_pay", price=price)

    def shares(self, by: str, change: Mapping[str, Any] | None = None) -> "Bootstrap":
        """In a choice model, each alternative's share, and what changed attributes do to it.

        Args:
            by: The column that names the alternatives.
            change: New values for some columns, each a value or a function of the data.

        Examples:
            >>> trips = bj.read_table("examples/data/modechoice.csv")
            >>> fit = bj.choice("choice ~ gc + ttme", trips, choice_set="individual")
            >>> round(float(fit.bootstrap(n_resamples=99, rng=1).shares("mode").estimate.sum()), 6)
            1.0
        """
        with uninterrupted():
            from bootjack.effects.quantities import shares

        return _step(shares(self._stored, by, change), "shares", by=by, change=change)

    def plot(
        self, term: str | None = None, *, level: float = 0.95, method: str = "auto", ax: Any = None
    ) -> Any:
        """Draw a term's replicates or, given no term of several, every interval. Gives the axes."""
        with uninterrupted():
            from bootjack.reports.pictures import plot

        return plot(self._stored, term, Intervals(level, method), ax)

    def report(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        title: str | None = None,
        level: float = 0.95,
        method: str = "auto",
        implied_prior: str | Sequence[str] | None = None,
        **options: Any,
    ) -> str:
        """One self-contained HTML page, for a reader who has to decide.

        Args:
            path: A file to write it to.
            title: Its heading.
            level: As for `summary`, and so is `method`.
            implied_prior: The terms whose priors to show; by default, the first few.
            **options: Those of `table`, such as `p_values` and `simultaneous`.

        Returns:
            The page.

        Examples:
            >>> "Clearly above 0" in bj.bootstrap([5, 4, 6, 8], rng=1).report(title="Delays")
            True
        """
        with uninterrupted():
            from bootjack.reports.report import report

        return report([self.table(level, method, **options)], path, implied_prior, title=title)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the run for `bj.load`. The file holds nothing about any one unit.

        Examples:
            >>> bj.bootstrap(np.arange(30.0), rng=1).save("run.bj")
            >>> bj.load("run.bj").seed
            1
        """
        with uninterrupted():
            from bootjack.saving.runs import save

        save(self._stored, path)

    def to_xarray(self) -> Any:
        """The replicates as an `xarray.Dataset` by (chain, draw, term), which ArviZ reads."""
        with uninterrupted():
            from bootjack.run.export import replicates_to_xarray

        return replicates_to_xarray(self._stored)


def _step(made: Replicates, method: str, **arguments: Any) -> Bootstrap:
    """The result of a method, with the call recorded for its report and its file."""
    return Bootstrap(made.described(steps=(*made.provenance.steps, Call(method, arguments))))


def stored_in(boot: Bootstrap) -> Replicates:
    """The record behind a function's first argument, which must be a bootstrap."""
    if not isinstance(boot, Bootstrap):
        raise BootjackError(
            f"The first argument must be a Bootstrap, not {type(boot).__name__}. Make one with "
            "fit.bootstrap(), bj.bootstrap or bj.Bootstrap.from_replicates."
        )
    return boot._stored
