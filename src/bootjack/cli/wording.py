"""The library's messages, with Python's arguments and calls spelt as the command's options."""

import re

_SAME = "cluster strata weights frequency offset exposure event base missing compare choice_set"
_ARGUMENTS = {name: f"--{name.replace('_', '-')}" for name in _SAME.split()} | {
    "scheme": "--scheme",
    "method": "--method",
    "vcov": "--vcov",
    "multipliers": "--multipliers",
    "precision": "--precision",
    "density": "--density",
    "bins": "--bins",
    "null": "--null",
    "design": "--survey-design",
    "n_resamples": "-B",
    "log_likelihood": "--likelihood",
    "n": "--sample-size",
    "data": "--data",
}
_PHRASES = {
    "Pass log_likelihood=, either a function of the parameter or one of bj.likelihoods, such as "
    "bj.likelihoods.normal(estimate, std_error).": "Choose one, such as --likelihood normal.",
    ", or pass a function or one of bj.likelihoods": "",
    "Give bj.bootstrap a std_error= function, or use": "Use",
    ", or bj.schemes.Parametric with a function (data, rng)": "",
    " For anything else, give bj.schemes.Parametric a function (data, rng) that returns new "
    "data.": "",
    ", or use bj.implied_statistic": "",
    "bj.likelihoods.normal(estimate, std_error)": "--likelihood normal",
    "; bj.implied_statistic needs no weights": "",
    "see bj.implied_prior": "see --implied-prior, or use --likelihood bootstrap",
    "bj.load(path, data=frame), unless you call bj.implied_prior(boot, term) before saving": (
        "--data, unless you name them with --implied-prior when you save"
    ),
    "bj.load(path, data=frame)": "--data FILE",
    "boot.save()": "--save",
    "boot.plot()": "--plot with --plot-term",
    "effect(scale='ratio')": "--effect --scale ratio",
    " Use predict().": "",
    " Use derive() for the ratio that you need.": "",
    " Use shares(by=..., change=...) to see what it does to each.": "",
    " Call it on the result of fit.bootstrap().": "",
    "willingness_to_pay is for a model from bj.choice. Use effect() or predict().": (
        "--willingness-to-pay is for a choice model."
    ),
    "bins must": "--bins must",
    "runs must": "--runs must",
    "trim is the share": "--trim is the share",
    "the survey's design (bootstrap, brr, jackknife, sdr) or its scale": (
        "--survey-design (bootstrap, brr, jackknife, sdr) or --survey-scale"
    ),
    "first with: BootjackError:": "first with:",
    " (see n_infinite)": "",
    "Raise n_resamples": "Raise -B",
    "n_resamples must": "-B must",
    "replace=True": "--replace",
    "any support= must": "the statistic must",
    "Name the statistics in a dict.": "Ask for each statistic once.",
}
# Users' text is always quoted by repr, so a quotation is matched whole and left as it is.
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_PYTHON = re.compile(
    f"(?P<phrase>{'|'.join(map(re.escape, _PHRASES))})"
    rf"|(?<![^\s])(?P<name>{'|'.join(_ARGUMENTS)})=(?:'(?P<word>[\w-]+)'|(?P<number>\d+)|(?!\w))"
    f"|{_QUOTED}"
)


def for_command(message: str) -> str:
    """A message or a note in the command's terms: `--cluster` for `cluster=`, and so on."""
    return _PYTHON.sub(_respelt, message)


def _respelt(found: re.Match[str]) -> str:
    if found["phrase"]:
        return _PHRASES[found["phrase"]]
    if not found["name"]:
        return found[0]
    value = found["word"] or found["number"]
    return _ARGUMENTS[found["name"]] + (f" {value}" if value else "")
