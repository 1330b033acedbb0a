"""Every option, declared once, with the commands that take it. None stands for "not given"."""

import math
from collections.abc import Sequence
from typing import Any

import click

LINEAR = ("linear", "linear-probability")
MODELS = (*LINEAR, "logit", "probit", "multinomial", "poisson", "choice")
RUNS = (*MODELS, "stat")
ALL = (*RUNS, "show")

SCHEMES = "case bayesian residual wild parametric block subsample smoothed jackknife survey weights"
METHODS = "auto percentile basic normal bc bca studentized jackknife"
UNNAMED = ""  # the value of an option such as --implied-prior when it stands alone


class Option(click.Option):
    """An option of some commands. One that takes a value is refused if it is given twice."""

    def __init__(
        self,
        spellings: str,
        value: str | None,
        text: str,
        commands: Sequence[str] = ALL,
        *,
        repeats: bool = False,
        optional: bool = False,
        kind: Any = None,
    ) -> None:
        self.commands, self.repeats = commands, repeats
        self.flag = spellings.split()[0]
        settings: dict[str, Any] = {"multiple": True, "metavar": value, "type": kind}
        if value is None:
            settings = {"is_flag": True}
        elif optional:
            settings |= {"is_flag": False, "flag_value": UNNAMED, "metavar": f"[{value}]"}
        if isinstance(kind, click.Choice):
            text = text.format(", ".join(kind.choices))
        super().__init__(spellings.split(), help=text, callback=self._once, **settings)

    def _once(self, context: click.Context, _: click.Parameter, values: Any) -> Any:
        if not values or values is True:
            return values or None
        if self.repeats:
            return tuple(dict.fromkeys(values))
        if len(values) > 1:
            raise click.UsageError(f"{self.flag} is given {len(values)} times. Give one.", context)
        return values[0]


class _Number(click.ParamType):
    """A finite number within bounds, which an error describes in words."""

    name = "number"

    def __init__(self, wanted: str, low: float, high: float = math.inf, cast: type = float) -> None:
        self.wanted, self.low, self.high, self.cast = wanted, low, high, cast

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        try:
            if self.low < (number := self.cast(value)) < self.high:
                return number
        except ValueError:
            pass
        self.fail(f"{value!r} is not {self.wanted}.", param, ctx)


def _whole(least: int) -> _Number:
    return _Number(f"a whole number from {least} up", least - 1, cast=int)


def _share(example: float) -> _Number:
    return _Number(f"a number between 0 and 1, such as {example}", 0, 1)


def _choice(names: str) -> click.Choice[str]:
    return click.Choice(names.split())


_POSITIVE, _NUMBER = _Number("a number above 0", 0), _Number("a number", -math.inf)
_EFFECTS, _STAT = (*MODELS, "show"), ("stat",)
_OFFSETS = tuple(name for name in MODELS if name != "multinomial")
_EVENTS = ("linear-probability", "logit", "probit", "choice", "stat")
_RATIOS = ("logit", "multinomial", "poisson", "choice", "show")

# fmt: off
SECTIONS = {
    "Reading the file": [
        Option("--data", "FILE", "The run's data, for effects, ratios and influence.", ("show",)),
        Option("--sep", "CHARACTER", "What stands between fields, or 'tab'. Default: detected."),
        Option("--decimal", "MARK", "The decimal mark, '.' or ','."),
        Option("--skip", "N", "The rows above the header. Default: detected.", kind=_whole(0)),
        Option("--encoding", "NAME", "Such as cp1251. Default: UTF-8, UTF-16 or cp1252."),
        Option("--sheet", "NAME", "A sheet's name or number. Default: the first visible one with "
               "the columns."),
    ],
    "Columns": [
        Option("--choice-set", "COLUMN", "Tells the decisions apart. Required.", ("choice",)),
        Option("--compare", "COLUMN", "Groups to compare, each with the first.", _STAT),
        Option("--cluster", "COLUMN", "Rows that are resampled together.", RUNS),
        Option("--strata", "COLUMN", "Groups that are resampled apart.", RUNS),
        Option("--weights", "COLUMN", "Sampling or precision weights.", RUNS),
        Option("--frequency", "COLUMN", "How many rows each row stands for.", RUNS),
        Option("--exposure", "COLUMN", "What the counts are proportional to.", ("poisson",)),
        Option("--offset", "COLUMN", "Added to the linear predictor.", _OFFSETS),
        Option("--event", "LABEL", "The outcome to count. Default: 1, or the second label.",
               _EVENTS),
        Option("--base", "LABEL", "The category to compare with. Default: the last.",
               ("multinomial",)),
        Option("--missing", "RULE", "For incomplete rows: {}. Default: drop, by which each "
               "statistic keeps its own complete rows.", RUNS,
               kind=_choice("drop listwise raise")),
    ],
    "Statistics": [
        Option("--q", "LEVELS", "The levels of 'quantile', such as 0.1,0.9.", _STAT, repeats=True),
        Option("--trim", "SHARE", "What 'trimmed-mean' cuts from each end. Default: 0.1.", _STAT,
               kind=_NUMBER),
    ],
    "Resampling": [
        Option("-B --n-resamples", "N", "The number of replicates. Default: 9999.", RUNS,
               kind=_whole(2)),
        Option("--precision", "SHARE", "Go on until the Monte Carlo error of each default 95% "
               "limit is under this share of its standard error.", RUNS, kind=_share(0.01)),
        Option("--seed", "N", "Repeats a run. By default one is drawn, and printed.", RUNS,
               kind=_whole(0)),
        Option("--scheme", "NAME", "One of {}. Default: case.", RUNS, kind=_choice(SCHEMES)),
        Option("--workers", "N", "Threads. Default: one for each core.", RUNS, kind=_whole(1)),
        Option("--scheduler", "ADDRESS", "Run on this Dask cluster.", RUNS),
        Option("--checkpoint", "FILE", "Keeps the replicates so far; the same command resumes.",
               RUNS),
    ],
    "Options of one scheme": [
        Option("--leverage", None, "residual: undo each residual's shrinkage.", (*LINEAR, "stat")),
        Option("--multipliers", "LAW", "wild: {}. Default: rademacher.", (*LINEAR, "stat"),
               kind=_choice("rademacher mammen webb")),
        Option("--sampler", "LAW", "parametric: draw from this, such as 'exponential(2)'.", _STAT),
        Option("--block-length", "N", "block: rows in a block. Default: from the data.", RUNS,
               kind=_POSITIVE),
        Option("--block-kind", "KIND", "block: {}. Default: circular.", RUNS,
               kind=_choice("circular moving stationary")),
        Option("--subsample-size", "M", "subsample: units drawn. Default: n^(2/3).", RUNS,
               kind=_whole(1)),
        Option("--replace", None, "subsample: draw with replacement.", RUNS),
        Option("--rate", "POWER", "subsample: errors fall as n^-POWER. Default: 0.5.", RUNS,
               kind=_POSITIVE),
        Option("--bandwidth", "SDS", "smoothed: the noise. Default: Silverman's rule.", _STAT,
               kind=_NUMBER),
        Option("--replicate-weights", "COLUMN", "survey: a column, or a pattern such as 'rep*'. "
               "May be repeated.", RUNS, repeats=True),
        Option("--survey-design", "NAME", "survey: {}.", RUNS,
               kind=_choice("bootstrap brr jackknife sdr")),
        Option("--fay", "SHARE", "survey: Fay's coefficient, for brr.", RUNS, kind=_NUMBER),
        Option("--survey-scale", "FACTOR", "survey: the variance's factor, in place of a design.",
               RUNS, kind=_POSITIVE),
        Option("--law", "LAW", "weights: the law of each weight, such as 'poisson(1)'.", RUNS),
    ],
    "Intervals and tests": [
        Option("--level", "SHARE", "The confidence level. Default: 0.95.", kind=_share(0.95)),
        Option("--method", "NAME", "One of {}. Default: auto.", kind=_choice(METHODS)),
        Option("--alternative", "SIDE", "One of {}: less gives an upper limit alone, and greater "
               "a lower one.", kind=_choice("two-sided less greater")),
        Option("--simultaneous", None, "Widen a table's intervals so that all hold at once."),
        Option("--p-values", None, "Add each term's value under no effect, and its p-value."),
        Option("--null", "[TERM=]VALUE", "Add p-values against this. May be repeated.",
               repeats=True),
        Option("--vcov", "NAME", "The model's own errors: {}.", MODELS,
               kind=_choice("model hc0 hc1 hc3 cluster")),
    ],
    "More tables": [
        Option("--effect", "COLUMN", "The average effect of a variable, or alone, of each. May be "
               "repeated.", _EFFECTS, repeats=True, optional=True),
        Option("--scale", "SCALE", "Of effects: {}. Default: difference.", _EFFECTS,
               kind=_choice("difference ratio")),
        Option("--ratios", None, "Odds ratios, or for poisson, rate ratios.", _RATIOS),
        Option("--willingness-to-pay", "PRICE", "Each term's worth, in units of this one.",
               ("choice", "show")),
        Option("--influence", "TERM", "The ten rows or clusters that move a term most.",
               optional=True),
        Option("--wald", None, "The model's own table, with its p-values and log likelihood.",
               MODELS),
        Option("--wild-test", "TERM", "The wild cluster test, with the null imposed. May be "
               "repeated.", LINEAR, repeats=True),
        Option("--side-by-side", None, "Model, robust, parametric, case and jackknife intervals.",
               MODELS),
        Option("--coverage", None, "How often the intervals cover, if the fitted model is right.",
               MODELS),
        Option("--runs", "N", "Data sets to simulate for --coverage. Default: 1000.", MODELS,
               kind=_whole(2)),
        Option("--sample-size", "N", "Their rows. Default: the data's own.", MODELS,
               kind=_whole(2)),
    ],
    "Bayes": [
        Option("--implied-prior", "TERM", "The prior that would give the bootstrap's answer. A "
               "lone statistic needs no TERM. May be repeated.", repeats=True, optional=True),
        Option("--prior", "[TERM=]LAW", "The implied likelihood and the posterior under a prior, "
               "such as 'normal(1.7, 0.05)'. May be repeated.", repeats=True),
        Option("--likelihood", "NAME", "In place of the default: {}.",
               kind=_choice("model laplace corrected profile normal bootstrap")),
        Option("--density", "NAME", "Of the replicates, for what they imply: {}. Default: spline.",
               kind=_choice("spline gam histogram saddlepoint")),
        Option("--bins", "N|EDGES", "In which the density counts replicates: their number, or "
               "edges such as 0,0.5,1,2."),
    ],
    "Output": [
        Option("--format", "NAME", "One of {}. Default: table.", kind=_choice("table csv json")),
        Option("--plot", "FILE", "A picture (.png, .svg, .pdf) of the Bayes results, or else of "
               "the intervals."),
        Option("--plot-term", "TERM", "Draw this term's replicates instead."),
        Option("--report", "FILE", "One HTML page of everything, for a collaborator."),
        Option("--save", "FILE", "Keep the run, for 'bootjack show'.", RUNS),
    ],
}
# fmt: on
OPTIONS = {str(option.name): option for section in SECTIONS.values() for option in section}
