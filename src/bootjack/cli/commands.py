"""The commands and their help. Nothing slow is imported until one of them runs."""

from typing import Any

import click

from bootjack.cli.options import MODELS, OPTIONS, SECTIONS
from bootjack.cli.request import Request
from bootjack.errors import unknown

_FILE = "FILE is CSV, TSV, Excel, Parquet, Feather, Stata or SPSS, or - for standard input."
_FORMULA = f"{_FILE} FORMULA is in quotes, such as 'y ~ x + log(z) + C(group)'."
_STATISTICS = f"""{_FILE}

STATISTIC is mean, sum, proportion, var, sd, median, trimmed-mean, quantile (with --q) or a
percentile such as p90, of each COLUMN; or ratio, covariance, correlation or auc, of each pair of
them. A COLUMN may be an expression, such as 'log(y + 1)'.

Several statistics share their resamples. Join those of the same columns with commas, and start
others after a lone +."""

ABOUT = {
    "linear": "Least squares.",
    "linear-probability": "Least squares on a response with two outcomes.",
    "logit": "Logistic regression.",
    "probit": "Probit regression.",
    "multinomial": "Multinomial logit, for a response with several categories.",
    "poisson": "Poisson regression of counts or rates.",
    "choice": "Conditional logit, with a row for each alternative.",
    "stat": "Means, quantiles, ratios and other statistics of columns.",
    "show": "Read a run that --save wrote.",
}
EXAMPLES = {
    "linear": [
        "engel.csv 'foodexp ~ income' --side-by-side",
        "anes96.csv 'selfLR ~ age + educ' --cluster TVnews --wild-test educ",
    ],
    "linear-probability": ["anes96.csv 'vote ~ selfLR + age' --scheme wild --p-values"],
    "logit": [
        "anes96.csv 'vote ~ selfLR + age' --ratios --effect selfLR",
        "anes96.csv 'vote ~ selfLR + age' --implied-prior age --plot prior.png",
    ],
    "probit": ["anes96.csv 'vote ~ selfLR + age' --effect --report report.html"],
    "multinomial": ["anes96.csv 'PID ~ selfLR' --base 0 --format csv"],
    "poisson": ["randhie.csv 'mdvis ~ idp + disea' --implied-prior idp"],
    "choice": ["modechoice.csv 'choice ~ gc + ttme' --choice-set individual --ratios"],
    "stat": [
        "engel.csv mean foodexp --implied-prior --save run.bj",
        "randhie.csv mean,median,p90 mdvis --compare idp",
        "engel.csv ratio foodexp income + sd income",
        "randhie.csv mean 'log(mdvis + 1)' --prior 'normal(1.0, 0.05)'",
    ],
    "show": ["run.bj --level 0.9 --method bca", "run.bj --implied-prior --report report.html"],
}
_ARGUMENTS = dict.fromkeys(MODELS, (("file", "formula"), _FORMULA)) | {
    "stat": (("file", "statistic", "columns"), _STATISTICS),
    "show": (("run",), "It needs no data, except for effects, ratios and influence."),
}


def _examples(lines: list[tuple[str, str]]) -> str:
    return "\n".join(["\b", "Examples:", *(f"  bootjack {name} {rest}" for name, rest in lines)])


class _Command(click.Command):
    """Parses every option, so that one of another command can be refused by name."""

    def __init__(self, name: str) -> None:
        names, text = _ARGUMENTS[name]
        arguments = [
            click.Argument([each], nargs=-1, metavar="COLUMN...")
            if each == "columns"
            else click.Argument([each])
            for each in names
        ]
        examples = _examples([(name, rest) for rest in EXAMPLES[name]])
        text = f"{ABOUT[name]}\n\n{text}\n\n{examples}"
        params = [*arguments, *OPTIONS.values()]
        super().__init__(name, params=params, help=text, short_help=ABOUT[name])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in SECTIONS.items():
            records = [each.get_help_record(ctx) for each in options if self.name in each.commands]
            if records:
                with formatter.section(heading):
                    formatter.write_dl([record for record in records if record])

    def invoke(self, ctx: click.Context) -> None:
        request = Request(str(self.name), ctx.params)

        from bootjack.cli.job import carry_out

        carry_out(request, ctx.obj)


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(ABOUT)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        if (name := cmd_name.replace("_", "-")) not in ABOUT:
            raise unknown("command", cmd_name, ABOUT)
        return _Command(name)


@click.group(
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_examples([(name, EXAMPLES[name][0]) for name in ("poisson", "logit", "stat", "show")])
    + "\n\nFor a command's options, run 'bootjack COMMAND --help'.",
)
@click.version_option(package_name="bootjack", message="bootjack %(version)s")
def bootjack() -> None:
    """Bootstrap a model or a statistic from a data file, and see what prior it implies."""
