"""What a command line asks for. An option that could not be honoured is refused here."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from bootjack.cli.options import OPTIONS, SECTIONS
from bootjack.errors import BootjackError

# By scheme, its options, and the arguments of its class that they stand for.
SCHEME_OPTIONS = {
    "residual": {"leverage": "leverage"},
    "wild": {"multipliers": "multipliers"},
    "parametric": {"sampler": "sampler"},
    "block": {"block_length": "length", "block_kind": "kind"},
    "subsample": {"subsample_size": "m", "replace": "replace", "rate": "rate"},
    "smoothed": {"bandwidth": "bandwidth"},
    "survey": {
        "replicate_weights": "columns",
        "survey_design": "design",
        "fay": "fay",
        "survey_scale": "scale",
    },
    "weights": {"law": "law"},
}
READING = ("sep", "decimal", "skip", "encoding", "sheet")
INTERVALS = ("level", "method", "alternative", "simultaneous")
DERIVED = ("effect", "ratios", "willingness_to_pay")
OF_THE_FIT = ("wald", "wild_test", "side_by_side", "coverage")  # they read no stored replicates

_NEEDS = {  # an option, and those of which it needs one
    "scale": ("effect",),
    "runs": ("coverage",),
    "sample_size": ("coverage",),
    "plot_term": ("plot",),
    "likelihood": ("implied_prior", "prior"),
    "density": ("implied_prior", "prior"),
    "bins": ("implied_prior", "prior"),
}
_CLASHES = {  # an option, and those that it cannot honour
    "scheduler": ("workers",),
    "wald": ("alternative", "simultaneous"),
    "wild_test": ("simultaneous", "strata"),
    "side_by_side": ("alternative", "simultaneous", "strata", "scheduler"),
    "coverage": ("alternative", "simultaneous", "strata"),
}
# A quoted label, a name in backticks, or a word that is no function, attribute or argument.
_NAME = re.compile(
    r"""'[^']*'|"[^"]*"|`([^`]+)`|(?<![\w.])(?!np\.|contr\.)([^\W\d]\w*+)(?!\s*\(|=[^=])"""
)


def _section(heading: str) -> set[str]:
    return {str(option.name) for option in SECTIONS[heading]}


_DATA = {"format", *_section("Reading the file"), *_section("Columns"), *_section("Statistics")}
_SCHEME = {"scheme", *_section("Options of one scheme")}
_DRAWING = {"level", "n_resamples", "seed", "workers"}
_HONOURED = {  # by table, all that shapes it
    "wald": {"level", "vcov"},
    "wild_test": _DRAWING - {"workers"} | {"alternative", "null", "p_values", "multipliers"},
    "side_by_side": _DRAWING,
    "coverage": _DRAWING | _SCHEME | {"method", "vcov", "runs", "sample_size", "scheduler"},
    "influence": _SCHEME | _section("Resampling"),
}


def flag(name: str) -> str:
    """An option as it is typed."""
    return OPTIONS[name].flag


class Request:
    """A command, with its arguments and options as attributes. One that is not given is None."""

    def __init__(self, command: str, values: Mapping[str, Any]) -> None:
        self.command, self._values = command, dict(values)
        if self.alternative == "two-sided":
            self._values["alternative"] = None
        self._check_command()
        self._check_companions()
        self._check_scheme()
        if self.format == "csv":
            self._check_one_table()
        self.nulls = _nulls(self.null or ())

    def __getattr__(self, name: str) -> Any:
        try:
            return self._values[name]
        except KeyError:
            raise AttributeError(name) from None

    def given(self, names: Iterable[str] = OPTIONS) -> dict[str, Any]:
        """Those of some options that were given."""
        return {name: self._values[name] for name in names if self._values[name] is not None}

    @property
    def names(self) -> list[str]:
        """What may be a column's name: each argument that takes one, and the words inside it."""
        given = [self._values.get("formula"), *self._values.get("columns", ())]
        given += self.given(_section("Columns") - {"event", "base", "missing"}).values()
        texts = [text for text in given if text is not None]
        words = (found[1] or found[2] for text in texts for found in _NAME.finditer(text))
        return [*texts, *filter(None, words)]

    @property
    def only_table(self) -> str | None:
        """The option whose table CSV prints in place of the summary, if there is one."""
        return next(iter(self._tables), None) if self.format == "csv" else None

    @property
    def _tables(self) -> list[str]:
        return list(self.given((*DERIVED, "influence", *OF_THE_FIT)))

    def _check_command(self) -> None:
        for name in self.given():
            if self.command not in (commands := OPTIONS[name].commands):
                raise BootjackError(
                    f"{flag(name)} does not apply to {self.command}. It is for "
                    f"{', '.join(commands)}."
                )
        if self.command == "choice" and self.choice_set is None:
            raise BootjackError("Give --choice-set, the column that tells the decisions apart.")
        if self.command == "show" and self.data is None:
            for name in self.given((*READING, *DERIVED, "influence")):
                raise BootjackError(f"{flag(name)} needs the data of the run. Add --data FILE.")

    def _check_companions(self) -> None:
        for name in self.given(_NEEDS):
            if not self.given(_NEEDS[name]):
                wanted = " or ".join(map(flag, _NEEDS[name]))
                raise BootjackError(f"{flag(name)} has no use without {wanted}. Add that.")
        for name in self.given(_CLASHES):
            for other in self.given(_CLASHES[name]):
                raise BootjackError(f"{flag(name)} cannot honour {flag(other)}. Leave one out.")
        hidden = self.given(("alternative", "simultaneous")) or self.format == "csv"
        if self.vcov and hidden and not (self.wald or self.coverage):
            raise BootjackError(
                "--vcov sets the model's own errors, which CSV and tables of one-sided or "
                "simultaneous intervals do not show. Leave it out, or ask for --wald."
            )
        if self.null and self.wild_test and self.given(DERIVED):
            raise BootjackError(
                "--null could be for --wild-test or for the effects. Run them one at a time."
            )
        if self.bins is not None and self.density == "saddlepoint":
            raise BootjackError("The saddlepoint counts no replicates. Leave out --bins.")
        if self.likelihood == "bootstrap" and self.implied_prior:
            raise BootjackError(
                "--likelihood bootstrap is the one for which the implied prior is flat. Leave out "
                "--implied-prior, and name the term as in --prior 'age=normal(0, 1)'."
            )

    def _check_scheme(self) -> None:
        for scheme, names in SCHEME_OPTIONS.items():
            for name in self.given(names):
                if scheme != self.scheme and not (scheme == "wild" and self.wild_test):
                    raise BootjackError(f"{flag(name)} belongs to --scheme {scheme}. Add that.")
        needed = {"survey": "replicate_weights", "weights": "law"}.get(self.scheme)
        if needed and not self.given([needed]):
            raise BootjackError(f"--scheme {self.scheme} needs {flag(needed)}.")
        if self.scheme in ("jackknife", "survey"):
            for name in self.given(("n_resamples", "precision", "implied_prior", "prior")):
                raise BootjackError(
                    f"--scheme {self.scheme} cannot honour {flag(name)}: its replicates are fixed "
                    "in number, and only their spread has a meaning. Use --scheme case."
                )

    def _check_one_table(self) -> None:
        if len(self._tables) > 1:
            raise BootjackError(
                f"CSV holds one table, and {' and '.join(map(flag, self._tables))} each make one. "
                "Ask for one at a time, or use --format json."
            )
        if (table := self.only_table) in _HONOURED:
            for name in self.given():
                if name not in {table, *_DATA, *_HONOURED[table]}:
                    raise BootjackError(
                        f"CSV holds only the table of {flag(table)}, in which {flag(name)} has no "
                        "part. Leave it out, or use --format json."
                    )


def _nulls(texts: Iterable[str]) -> dict[str | None, float]:
    """By term, the value to test. None stands for every term that is not named."""
    nulls: dict[str | None, float] = {}
    for text in texts:
        name, _, number = text.rpartition("=")
        term = name.strip() or None
        if term in nulls:
            raise BootjackError(f"--null {text!r} is a second value for the same term. Give one.")
        try:
            nulls[term] = float(number)
        except ValueError:
            nulls[term] = math.nan
        if not math.isfinite(nulls[term]):
            raise BootjackError(f"--null takes a number, as in 0.5 or age=0.5, not {text!r}.")
    return nulls


def term_and_law(text: str) -> tuple[str | None, str]:
    """The parts of 'age=gamma(2, rate=1)'. A term may hold = and brackets too."""
    found = re.fullmatch(r"(.+)=(\s*[A-Za-z_]+\s*\(.*)", text, re.DOTALL)
    return (found[1].strip(), found[2]) if found else (None, text)
