"""What a command line asks for. An option that could not be honoured is refused here."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import bootjack as bj
from bootjack.cli.options import OPTIONS, SECTIONS, Option, spelt
from bootjack.errors import BootjackError

FILE = "FILE is CSV, TSV, Excel, Parquet, Feather, Stata or SPSS, or - for standard input."
READING = ("sep", "decimal", "skip", "encoding", "sheet")
INTERVALS = ("level", "method", "alternative", "simultaneous")
DERIVED = ("effect", "ratios", "willingness_to_pay")
OF_THE_FIT = ("wald", "wild_test", "side_by_side", "coverage")  # they read no stored replicates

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
    "test": _SCHEME | _section("Resampling") | {"null", "p_values"},
    "influence": _SCHEME | _section("Resampling"),
}


def flag(name: str) -> str:
    """An option as it is typed."""
    return OPTIONS[name].flag


def parsed(parse: Callable[[str], Any], text: str, option: str) -> Any:
    """What the library makes of an option's text. An error names the option."""
    try:
        return parse(text)
    except BootjackError as error:
        raise BootjackError(f"In {option}: {spelt(error)}") from None


class Analysis(NamedTuple):
    """The data, the function that draws their replicates, and any fitted model."""

    data: Any
    bootstrap: "Callable[..., bj.Bootstrap]"
    fit: "bj.Fit | None" = None
    tables: "Sequence[tuple[str, bj.ResultTable]]" = ()  # by name, any that it always shows


class Subcommand(NamedTuple):
    """The declaration of a subcommand. Making one imports nothing slow."""

    name: str
    about: str  # one line
    text: str  # the rest of its help
    arguments: Sequence[str]
    traits: Collection[str]  # the names or traits of the options that it takes
    examples: Sequence[str]
    prepare: "Callable[[Request], Analysis] | None"  # None if it reads a saved run
    required: Sequence[str] = ()

    def takes(self, option: Option) -> bool:
        return not {"all", *self.traits}.isdisjoint([option.name, *option.traits])


class Request:
    """A command, with its arguments and options as attributes. One that is not given is None."""

    def __init__(self, command: Subcommand, values: Mapping[str, Any]) -> None:
        self.command, self._values = command, dict(values)
        if self.alternative == "two-sided":
            self._values["alternative"] = None
        self._check_companions()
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
        return {name: value for name in names if (value := self._values.get(name)) is not None}

    def read(self, path: str, *more: str) -> Any:
        """A file's table. Any argument that takes a column, or a word in it, may be a name."""
        own = [name for name in self.command.arguments if name not in ("file", "run", "columns")]
        given = [*map(self._values.get, own), *self._values.get("columns", ()), *more]
        named = self.given(
            _section("Columns") - {"event", "base", "values", "missing"} | {"adjust"}
        )
        for value in named.values():
            given += value if isinstance(value, tuple) else [value]
        texts = [text for text in given if text is not None]
        words = (found[1] or found[2] for text in texts for found in _NAME.finditer(text))
        return bj.open_table(path, columns=[*texts, *filter(None, words)], **self.given(READING))

    @property
    def only_table(self) -> str | None:
        """The option whose table CSV prints in place of the summary, if there is one."""
        return next(iter(self._tables), None) if self.format == "csv" else None

    @property
    def _tables(self) -> list[str]:
        return list(self.given((*DERIVED, "ranks", "influence", "test", *OF_THE_FIT)))

    def _check_companions(self) -> None:
        for name in self.command.required:
            if not self.given([name]):
                raise BootjackError(f"Give {flag(name)}. {OPTIONS[name].help}")
        if self.command.prepare is None and self.data is None:
            for name in self.given((*READING, *DERIVED, "influence")):
                raise BootjackError(f"{flag(name)} needs the data of the run. Add --data FILE.")
        for option in map(OPTIONS.__getitem__, self.given()):
            usable = [name for name in option.needs if self.command.takes(OPTIONS[name])]
            if usable and not self.given(option.needs):
                wanted = " or ".join(map(flag, option.needs))
                raise BootjackError(f"{option.flag} has no use without {wanted}. Add that.")
            for other in self.given(option.clashes):
                raise BootjackError(f"{option.flag} cannot honour {flag(other)}. Leave one out.")
            if (scheme := option.scheme) not in (None, self.scheme, self.wild_test and "wild"):
                raise BootjackError(f"{option.flag} belongs to --scheme {scheme}. Add that.")
        hidden = self.given(("alternative", "simultaneous")) or self.format == "csv"
        if self.vcov and hidden and not (self.wald or self.coverage):
            raise BootjackError(
                "--vcov sets the model's own errors, which CSV and tables of one-sided or "
                "simultaneous intervals do not show. Leave it out, or ask for --wald."
            )
        for test in self.given(("wild_test", "test")) if self.null and self.given(DERIVED) else ():
            raise BootjackError(
                f"--null could be for {flag(test)} or for the effects. Run them one at a time."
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
