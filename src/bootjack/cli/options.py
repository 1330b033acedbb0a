"""Every option, declared once, with what it goes with. None stands for "not given"."""

import math
from collections.abc import Sequence
from typing import Any

import click

import bootjack as bj
from bootjack.errors import Message

SCHEMES = "case bayesian residual wild parametric block subsample smoothed jackknife survey weights"
METHODS = "auto percentile basic normal bc bca studentized jackknife"
UNNAMED = ""  # the value of an option such as --implied-prior when it stands alone


class Option(click.Option):
    """An option of some subcommands. One that takes a value is refused if it is given twice.

    Attributes:
        traits: A subcommand takes it if that lists its name or one of these.
        needs: The options of which it needs one.
        clashes: The options that it cannot honour.
        scheme: The scheme that it belongs to, and the `keyword` of that scheme's class.
        keyword: What Python calls it, and so the library's messages.
    """

    def __init__(
        self,
        spellings: str,
        value: str | None,
        text: str,
        traits: str = "all",
        *,
        repeats: bool = False,
        optional: bool = False,
        kind: Any = None,
        needs: str = "",
        clashes: str = "",
        scheme: str | None = None,
        keyword: str | None = None,
    ) -> None:
        self.traits, self.needs, self.clashes = traits.split(), needs.split(), clashes.split()
        self.repeats, self.scheme = repeats, scheme
        self.flag = spellings.split()[0]
        settings: dict[str, Any] = {"multiple": True, "metavar": value, "type": kind}
        if value is None:
            settings = {"is_flag": True}
        elif optional:
            settings |= {"is_flag": False, "flag_value": UNNAMED, "metavar": f"[{value}]"}
        if isinstance(kind, click.Choice):
            text = text.format(", ".join(kind.choices))
        super().__init__(spellings.split(), help=text, callback=self._once, **settings)
        self.keyword = keyword or str(self.name)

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


def _bins(text: str) -> int | list[float]:
    try:
        return [float(edge) for edge in text.split(",")] if "," in text else int(text)
    except ValueError:
        wanted = "a whole number, or edges such as 0,0.5,1,2"
        raise click.UsageError(f"--bins takes {wanted}, not {text!r}.") from None


def levels_in(texts: Sequence[str] | None) -> list[float]:
    """The quantiles that --q names."""
    try:
        levels = [float(each) for text in texts or () for each in text.split(",")]
    except ValueError:
        levels = []
    if not levels or not all(0 <= level <= 1 for level in levels):
        raise bj.BootjackError("A quantile needs levels from 0 to 1, as in --q 0.9 or --q 0.1,0.9.")
    return levels


def _of_statistics(declared: set[str]) -> list[Option]:
    """An option for each keyword of a statistic, with the help that its docstring gives."""
    texts: dict[str, dict[str, list[str]]] = {}
    numbers: dict[str, Any] = {"float": _NUMBER, "int": _whole(0)}
    kinds = {}
    for statistic, outline in bj.STATISTICS.items():
        for name, own in outline.options.items():
            text = own.text + f" Default: {own.default}." * (own.default is not None)
            texts.setdefault(name, {}).setdefault(text, []).append(statistic.replace("_", "-"))
            kinds[name] = own.annotation
    return [
        Option(
            f"--{name.replace('_', '-')}",
            None if kinds[name] == "bool" else "NUMBER" if kinds[name] in numbers else "NAME",
            " ".join(f"{', '.join(owners)}: {text}" for text, owners in own.items()),
            "stat",
            kind=numbers.get(kinds[name]),
        )
        for name, own in texts.items()
        if name not in declared
    ]


_POSITIVE, _NUMBER = _Number("a number above 0", 0), _Number("a number", -math.inf)
_MODELS = _choice("linear linear-probability logit probit multinomial poisson")
_READINGS, _TWO_SIDED = "implied_prior prior", "alternative simultaneous"

# fmt: off
SECTIONS = {
    "Reading the file": [
        Option("--data", "FILE", "The run's data, for effects, ratios and influence.", ""),
        Option("--sep", "CHARACTER", "What stands between fields, or 'tab'. Default: detected."),
        Option("--decimal", "MARK", "The decimal mark, '.' or ','."),
        Option("--skip", "N", "The rows above the header. Default: detected.", kind=_whole(0)),
        Option("--encoding", "NAME", "Such as cp1251. Default: UTF-8, UTF-16 or cp1252."),
        Option("--sheet", "NAME", "A sheet's name or number. Default: the first visible one with "
               "the columns."),
    ],
    "Columns": [
        Option("--choice-set", "COLUMN", "Tells the decisions apart. Required.", ""),
        Option("--treatment", "COLUMN", "The variable that is set. Required.", ""),
        Option("--values", "CONTROL,TREATED", "Of the treatment, if it has more than two.", ""),
        Option("--compare", "COLUMN", "Groups to compare, each with the base.", "stat"),
        Option("--by", "COLUMN", "Segments, each with all the terms. May be repeated.", "stat",
               repeats=True),
        Option("--cluster", "COLUMN", "Rows that are resampled together. For two ways, "
               "'firm + year'.", "runs"),
        Option("--strata", "COLUMN", "Groups that are resampled apart.", "runs"),
        Option("--weights", "COLUMN", "Sampling or precision weights.", "runs"),
        Option("--frequency", "COLUMN", "How many rows each row stands for.", "runs"),
        Option("--exposure", "COLUMN", "What the counts are proportional to.", ""),
        Option("--trials", "COLUMN", "The trials among which the response counts events.", ""),
        Option("--link", "NAME", "One of {}. Default: logit.", "", kind=_choice("logit probit")),
        Option("--offset", "COLUMN", "Added to the linear predictor.", ""),
        Option("--event", "LABEL", "The outcome to count. Default: 1, or the second label.",
               ""),
        Option("--base", "LABEL", "What to compare with. Default: the first group, or a model's "
               "last category.", "stat"),
        Option("--missing", "RULE", "For incomplete rows: {}. Default: drop, by which each "
               "statistic keeps its own complete rows.", "runs",
               kind=_choice("drop listwise raise")),
    ],
    "Models": [
        Option("--target", "WHOM", "Whom the effect is averaged over: {}. Default: everyone.", "",
               kind=_choice("everyone treated")),
        Option("--treatment-model", "NAME", "One of {}. Default: logit.", "",
               kind=_choice("logit probit linear-probability")),
        Option("--outcome-model", "NAME", "One of {}. Default: linear.", "", kind=_MODELS),
        Option("--mediator-model", "NAME", "One of {}. Default: linear.", "", kind=_MODELS),
    ],
    "Statistics": [
        Option("--q", "LEVELS", "The quantiles, such as 0.1,0.9.", "stat", repeats=True),
        Option("--contrast", "KIND", "Of a group with the base: {}. Default: difference.", "stat",
               kind=_choice("difference ratio lift")),
        Option("--adjust", "COLUMN", "A value from before the experiment, for each mean, "
               "proportion and ratio (CUPED). May be repeated.", "stat", repeats=True),
    ],
    "Resampling": [
        Option("-B --n-resamples", "N", "The number of replicates. Default: 9999.", "runs",
               kind=_whole(2)),
        Option("--precision", "SHARE", "Go on until the Monte Carlo error of each default 95% "
               "limit is under this share of its standard error.", "runs", kind=_share(0.01)),
        Option("--seed", "N", "Repeats a run. By default one is drawn, and printed.", "runs",
               kind=_whole(0)),
        Option("--scheme", "NAME", "One of {}. Default: case.", "runs", kind=_choice(SCHEMES)),
        Option("--workers", "N", "Threads. Default: one for each core.", "runs", kind=_whole(1)),
        Option("--scheduler", "ADDRESS", "Run on this Dask cluster.", "runs", clashes="workers"),
        Option("--checkpoint", "FILE", "Keeps the replicates so far; the same command resumes.",
               "runs"),
    ],
    "Options of one scheme": [
        Option("--leverage", None, "residual: undo each residual's shrinkage.", "linear stat",
               scheme="residual"),
        Option("--multipliers", "LAW", "wild: {}. Default: rademacher.", "model stat",
               kind=_choice("rademacher mammen webb"), scheme="wild"),
        Option("--sampler", "LAW", "parametric: draw from this, such as 'exponential(2)'.", "stat",
               scheme="parametric"),
        Option("--block-length", "N", "block: rows in a block. Default: from the data.", "runs",
               kind=_POSITIVE, scheme="block", keyword="length"),
        Option("--block-kind", "KIND", "block: {}. Default: circular.", "runs",
               kind=_choice("circular moving stationary"), scheme="block", keyword="kind"),
        Option("--subsample-size", "M", "subsample: units drawn. Default: n^(2/3).", "runs",
               kind=_whole(1), scheme="subsample", keyword="m"),
        Option("--replace", None, "subsample: draw with replacement.", "runs", scheme="subsample"),
        Option("--rate", "POWER", "subsample: errors fall as n^-POWER. Default: 0.5.", "runs",
               kind=_POSITIVE, scheme="subsample"),
        Option("--bandwidth", "SDS", "smoothed: the noise. Default: Silverman's rule.", "stat",
               kind=_NUMBER, scheme="smoothed"),
        Option("--replicate-weights", "COLUMN", "survey: a column, or a pattern such as 'rep*'. "
               "May be repeated.", "runs", repeats=True, scheme="survey", keyword="columns"),
        Option("--survey-design", "NAME", "survey: {}.", "runs",
               kind=_choice("bootstrap brr jackknife sdr"), scheme="survey", keyword="design"),
        Option("--fay", "SHARE", "survey: Fay's coefficient, for brr.", "runs", kind=_NUMBER,
               scheme="survey"),
        Option("--survey-scale", "FACTOR", "survey: the variance's factor, in place of a design.",
               "runs", kind=_POSITIVE, scheme="survey", keyword="scale"),
        Option("--law", "LAW", "weights: the law of each weight, such as 'poisson(1)'.", "runs",
               scheme="weights"),
    ],
    "Intervals and tests": [
        Option("--select", "TERM", "Show only this term; * stands for any text. May be repeated.",
               repeats=True),
        Option("--level", "SHARE", "The confidence level. Default: 0.95.", kind=_share(0.95)),
        Option("--method", "NAME", "One of {}. Default: auto.", kind=_choice(METHODS)),
        Option("--alternative", "SIDE", "One of {}: less gives an upper limit alone, and greater "
               "a lower one.", kind=_choice("two-sided less greater")),
        Option("--simultaneous", None, "Widen a table's intervals so that all hold at once."),
        Option("--p-values", None, "Add each term's value under no effect, and its p-value."),
        Option("--p-adjust", "METHOD", "Add p-values adjusted for the number of a table's "
               "contrasts, or else terms: {}.", kind=_choice("stepdown holm fdr")),
        Option("--null", "[TERM=]VALUE", "Add p-values against this. May be repeated.",
               repeats=True),
        Option("--vcov", "NAME", "The model's own errors: {}.", "model",
               kind=_choice("model hc0 hc1 hc3 cluster")),
    ],
    "More tables": [
        Option("--effect", "COLUMN", "The average effect of a variable, or alone, of each. May be "
               "repeated.", "effects", repeats=True, optional=True),
        Option("--scale", "SCALE", "Of effects: {}. Default: difference.", "effects",
               kind=_choice("difference ratio"), needs="effect"),
        Option("--ratios", None, "Odds ratios, or for poisson, rate ratios.", ""),
        Option("--willingness-to-pay", "PRICE", "Each term's worth, in units of this one.",
               ""),
        Option("--ranks", "FACTOR", "The ranks of the groups, models or columns, or of the levels "
               "of a model's factor.", optional=True),
        Option("--ascending", None, "Rank the lowest value first.", needs="ranks"),
        Option("--influence", "TERM", "The ten rows or clusters that move a term most.",
               optional=True),
        Option("--test", "TERM", "Test at once all the terms that it names, as for --select.",
               repeats=True, clashes="alternative method"),
        Option("--wald", None, "The model's own table, with its p-values and log likelihood.",
               "model", clashes=_TWO_SIDED),
        Option("--wild-test", "TERM", "The wild cluster test, with the null imposed; of several at "
               "once for 'a + b' or 'lead*'. May be repeated.", "model", repeats=True,
               clashes="simultaneous strata"),
        Option("--side-by-side", None, "Model, robust, parametric, case and jackknife intervals.",
               "model", clashes=f"{_TWO_SIDED} strata scheduler"),
        Option("--coverage", None, "How often the intervals cover, if the fitted model is right.",
               "model", clashes=f"{_TWO_SIDED} strata"),
        Option("--runs", "N", "Data sets to simulate for --coverage. Default: 1000.", "model",
               kind=_whole(2), needs="coverage"),
        Option("--sample-size", "N", "Their rows. Default: the data's own.", "model",
               kind=_whole(2), needs="coverage", keyword="n"),
    ],
    "Bayes": [
        Option("--implied-prior", "TERM", "The prior that would give the bootstrap's answer. A "
               "lone statistic needs no TERM. May be repeated.", repeats=True, optional=True),
        Option("--prior", "[TERM=]LAW", "The implied likelihood and the posterior under a prior, "
               "such as 'normal(1.7, 0.05)'. May be repeated.", repeats=True),
        Option("--sceptical-prior", "TERM", "The tightest normal prior at the null that the result "
               "survives. May be repeated.", repeats=True, optional=True),
        Option("--likelihood", "NAME", "In place of the default: {}.",
               kind=_choice("model laplace corrected profile normal bootstrap"),
               needs=f"{_READINGS} sceptical_prior", keyword="log_likelihood"),
        Option("--density", "NAME", "Of the replicates, for what they imply: {}. Default: spline.",
               kind=_choice("spline gam histogram saddlepoint"), needs=_READINGS),
        Option("--bins", "N|EDGES", "In which the density counts replicates: their number, or "
               "edges such as 0,0.5,1,2.", kind=_bins, needs=_READINGS),
    ],
    "Output": [
        Option("--format", "NAME", "One of {}. Default: table.", kind=_choice("table csv json")),
        Option("--plot", "FILE", "A picture (.png, .svg, .pdf) of the Bayes results, or else of "
               "the intervals."),
        Option("--plot-term", "TERM", "Draw this term's replicates instead.", needs="plot"),
        Option("--report", "FILE", "One HTML page of everything, for a collaborator."),
        Option("--title", "TEXT", "The report's heading.", needs="report"),
        Option("--table", "FILE", "The main table as a paper has it (.tex, .md, .html)."),
        Option("--beside", "RUN", "A saved run, for a further column of it. May be repeated.",
               repeats=True, needs="table"),
        Option("--table-show", "WHAT", "Under each estimate: {}. Default: std_error.",
               kind=_choice("std_error interval both"), needs="table", keyword="show"),
        Option("--save", "FILE", "Keep the run, for 'bootjack show'.", "runs"),
    ],
}
# fmt: on
_DECLARED = {option.name for section in SECTIONS.values() for option in section}
SECTIONS["Columns"] += [  # a model's own options need no declaration
    Option(f"--{name.replace('_', '-')}", "COLUMN", f"As {name}= in Python.", "")
    for name in sorted({name for spec in bj.MODELS.values() for name in spec.options} - _DECLARED)
]
SECTIONS["Statistics"] += _of_statistics(_DECLARED)
OPTIONS = {str(option.name): option for section in SECTIONS.values() for option in section}
_FLAGS = {option.keyword: option.flag for option in OPTIONS.values()}


def spelt(message: object) -> str:
    """An error, a warning or a note, with the options that it marks spelt as flags."""
    return Message(message).spelt(_FLAGS.get)
