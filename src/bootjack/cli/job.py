"""One command from start to end: check, read, rehearse, run, and give the output."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import bootjack as bj
from bootjack.api.launch import seed_for
from bootjack.api.results import Bootstrap
from bootjack.cli import output, tables, terminal
from bootjack.cli.files import check_outputs
from bootjack.cli.parts import Part
from bootjack.cli.request import DERIVED, OF_THE_FIT, READING, Request
from bootjack.cli.resampling import connected, scheme_of
from bootjack.inference.methods import SPREAD_ONLY, require_method

if TYPE_CHECKING:
    from bootjack.api.fit import Fit
    from bootjack.cli.readings import Readings

_ROWS = ("cluster", "weights", "frequency", "missing")
_MODEL = (*_ROWS, "choice_set", "exposure", "offset", "event", "base")
_REHEARSED = (  # the options that can prove wrong only when there are replicates to read
    *(*DERIVED, "influence", "method", "null", "plot_term", "implied_prior", "prior"),
    *("wild_test", "side_by_side", "coverage"),
)


def carry_out(request: Request, session: terminal.Session) -> None:
    """Do all that the command line asks."""
    check_outputs(request)
    job = _Job(request, session)
    parts = job.show() if request.command == "show" else job.run()
    if request.plot is not None:
        output.write_plot(parts, request)
    if request.report is not None:
        output.write_report(parts, request, job.command)


class _Job:
    def __init__(self, request: Request, session: terminal.Session) -> None:
        self.request, self.session = request, session
        self.command = ["bootjack", *session.words]
        self.readings: Readings | None = None
        if request.implied_prior or request.prior:
            from bootjack.cli import readings

            self.readings = readings.Readings(request)

    def show(self) -> list[Part]:
        request = self.request
        boot = bj.load(request.run, None if request.data is None else self._read(request.data))
        self._check(boot)
        made = output.print_parts(self._parts(boot, []), request, self.session)
        self._say_heading(boot._stored.provenance.facts, None)
        return made

    def run(self) -> list[Part]:
        request = self.request
        data, fit, bootstrap = self._prepare()
        scheme = scheme_of(request, [str(name) for name in data.columns])
        seed = seed_for(request.seed, request.checkpoint)
        if request.seed is None:
            self.command[2:2] = ["--seed", str(seed)]
        running = {"scheme": scheme, "rng": seed, "workers": request.workers}
        self._rehearse(partial(bootstrap, **running), scheme)
        with connected(request.scheduler) as running["executor"]:
            own = [] if fit is None else self._of_the_fit(fit, running)
            parts: Any = own
            if request.only_table not in OF_THE_FIT:
                size = request.given(["n_resamples", "precision", "checkpoint"])
                boot = bootstrap(**running, **size)
                if fit is not None:
                    boot = Bootstrap(
                        replace(boot._stored, model_errors=partial(fit.model_errors, request.vcov))
                    )
                self._save(boot)
                parts = self._parts(boot, own)
            made = output.print_parts(parts, request, self.session)
        drawn = seed if request.seed is None and request.only_table != "wald" else None
        self._say_heading(
            boot._stored.provenance.facts if fit is None else fit.fitting.facts, drawn
        )
        return made

    def _read(self, path: str) -> Any:
        return bj.read_table(path, columns=self.request.names, **self.request.given(READING))

    def _prepare(self) -> tuple[Any, "Fit | None", Callable[..., Bootstrap]]:
        """The data, any fitted model, and the function that draws the replicates."""
        request = self.request
        if request.command == "stat":
            from bootjack.cli.statistics import statistics_of

            statistics, data = statistics_of(request), self._read(request.file)
            options = request.given([*_ROWS, "strata", "compare"])
            return data, None, partial(bj.bootstrap, data, statistics, **options)
        data, model = self._read(request.file), getattr(bj, request.command.replace("-", "_"))
        formula = request.formula
        if request.strata is not None:  # the fit is not told of the strata
            from bootjack.data.expressions import parse_spec
            from bootjack.data.formulas import dot_without

            strata = parse_spec(request.strata, tuple(map(str, data.columns)), "label")
            formula = dot_without(formula, [each.column for each in strata.inputs])
        options = request.given(_MODEL)
        if request.missing == "listwise":  # a model's rows are complete in all its columns
            options["missing"] = "drop"
        fit = model(formula, data, **options)
        if request.vcov is not None:
            fit.model_errors(request.vcov)  # refuses one that the fit cannot have
        return data, fit, partial(fit.bootstrap, strata=request.strata)

    def _rehearse(self, bootstrap: Callable[..., Bootstrap], scheme: Any) -> None:
        """Try the options on two replicates, so that a mistake does not cost a long run."""
        request = self.request
        if request.save is not None:
            from bootjack.saving.checks import require_not_per_unit

            require_not_per_unit(scheme.name, "save")
        if not request.given(_REHEARSED) or request.only_table in OF_THE_FIT:
            return
        fixed = scheme.name in SPREAD_ONLY  # their number of replicates cannot be chosen
        with warnings.catch_warnings(action="ignore"):  # the run itself gives those that hold
            pilot = bootstrap(n_resamples=2, progress=False, **{"scheme": "case"} if fixed else {})
            calibration = pilot._stored.calibrations()[0]
            calibration = replace(calibration, scheme=scheme.name) if fixed else calibration
            require_method(request.method or "auto", calibration)
            self._check(pilot)

    def _check(self, boot: Bootstrap) -> None:
        """Refuse a name that is no term or variable, and what cannot be done for a term."""
        request = self.request
        subjects = [each for _, each in tables.derived(boot, request)] or [boot]
        tables.require_terms(list(request.nulls), subjects, "--null")
        tables.require_terms([request.plot_term], subjects, "--plot-term")
        tables.require_terms(request.wild_test or (), [boot], "--wild-test")
        if request.method in ("studentized", "jackknife"):  # some quantities have no such error
            for each in subjects:
                each.summary(method=request.method)
        if request.influence is not None:
            tables.influence(boot, request.influence)
        if self.readings is not None:
            self.readings.check(boot)

    def _of_the_fit(self, fit: "Fit", running: dict[str, Any]) -> list[Part]:
        request = self.request
        wald = [tables.wald(fit, request)] if request.wald or request.format == "json" else []
        return wald + list(tables.of_the_fit(fit, request, running))

    def _save(self, boot: Bootstrap) -> None:
        if self.request.save is None:
            return
        if self.readings is not None:
            self.readings.keep_likelihoods(boot)
        with terminal.tidy_on_interrupt():
            boot.save(self.request.save)

    def _parts(self, boot: Bootstrap, of_the_fit: Sequence[Part]) -> Iterator[Part]:
        request = self.request
        yield tables.summary("summary", boot, request, tested=not request.given(DERIVED))
        for key, each in tables.derived(boot, request):
            yield tables.summary(key, each, request, tested=True)
        if request.influence is not None:
            yield tables.influence(boot, request.influence)
        yield from chain(of_the_fit, self.readings.parts(boot) if self.readings else ())

    def _say_heading(self, facts: Sequence[str], drawn_seed: int | None) -> None:
        """What CSV has no place for, and its reader cannot do without."""
        if self.request.format != "csv":
            return
        terminal.say(*(f"Note: {fact}" for fact in facts if fact.startswith(("event", "base"))))
        if drawn_seed is not None:
            terminal.say(f"Note: repeat this run with --seed {drawn_seed}")
