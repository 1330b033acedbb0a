"""Data on disk: time and peak memory. Each job has a process of its own, with every core."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import bootjack as bj
from benchmarks import publish
from benchmarks.timing import duration, once
from bootjack.schemes.sections import Sections

USERS, METRICS, FILE_ROWS = 10**6, [f"m{k}" for k in range(10)], 10**6
X = " + ".join(f"x{k}" for k in range(9))
RUN = {"n_resamples": 199, "rng": 1}
LIFTS = {"compare": "arm", "by": "segment", "contrast": "lift", "n_resamples": 1999, "rng": 1}
TABLE = publish.Table(
    publish.DOCS / "large.md",
    "Data on disk",
    "Memory is the peak of the whole process, of which the libraries take 0.3 GB.",
    ("Job", "Time", "Memory", "Against"),
)


def events(rng, n):
    """Revenue that is mostly 0, flags and amounts, of users who come in random order."""
    kinds = (
        lambda: (rng.random(n) < 0.1) * rng.lognormal(size=n).round(2),
        lambda: rng.random(n) < 0.2,
        lambda: rng.gamma(2, size=n).round(3),
    )
    user = rng.integers(USERS, size=n)
    arm = pd.array(["blue", "control", "green"], "string[pyarrow]").take(user % 3)
    columns = {name: kinds[k % 3]() for k, name in enumerate(METRICS)}
    return pd.DataFrame({"user": user, "arm": arm, "segment": user // 3 % 20, **columns})


def rows(rng, n):
    x = rng.normal(size=(9, n))
    columns = {f"x{k}": each for k, each in enumerate(x)}
    eta = x.T @ np.linspace(-0.3, 0.5, 9)
    return pd.DataFrame({**columns, "y": eta + rng.logistic(size=n)})


def written(folder, simulate, n):
    """The files of a table's first n rows."""
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{simulate.__name__}-{k:03}.parquet" for k in range(n // FILE_ROWS)]
    for k, file in enumerate(files):
        if not file.exists():
            frame = simulate(np.random.default_rng(k), FILE_ROWS)
            frame.to_parquet(file, index=False, use_dictionary=simulate is events)
    return list(map(str, files))


def lifts(data, **options):
    return bj.bootstrap(data, bj.stats.mean(METRICS), cluster="user", **LIFTS, **options)


def lifts_by_hand(files):
    import duckdb

    duckdb.execute("set enable_progress_bar = false")
    sums = ", ".join(f"sum({name}::double) as {name}" for name in METRICS)
    query = f"select any_value(arm) arm, any_value(segment) segment, count(*) n, {sums} from e"
    e = duckdb.read_parquet(files)
    users = e.query("e", f"{query} group by user").df()
    return bj.bootstrap(users, [bj.stats.ratio(name, "n") for name in METRICS], **LIFTS)


JOBS = {
    "mean": lambda data, **how: bj.bootstrap(data, bj.stats.mean("y"), **RUN | how),
    "99th percentile": lambda data: bj.bootstrap(data, bj.stats.quantile("y", q=0.99), **RUN),
    "linear model": lambda data: bj.linear(f"y ~ {X}", data).bootstrap(**RUN),
    "logit": lambda data: bj.logit(f"I(y > 0) ~ {X}", data).bootstrap(**RUN),
    "lifts": lifts,
    "by hand": lifts_by_hand,
}


def status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def child(job, how, files):
    """`how` is "files"; "read", to read the columns in use first; or "held", to leave that out."""
    warm = files[:5] if how == "files" else pd.read_parquet(files[0])
    JOBS[job](warm).summary()  # the imports and the kernels are left out of the time
    del warm
    start, data, before = time.perf_counter(), files, 0
    if how != "files":
        columns = ["y"] if job in ("mean", "99th percentile") else None
        data = pd.read_parquet(files, columns=columns)
    if how == "held":
        size = data.memory_usage().sum()
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        start, before = time.perf_counter(), status("VmRSS") - size
    JOBS[job](data).summary()
    peak = status("VmHWM") - before
    print(json.dumps([time.perf_counter() - start, peak / size if before else peak]))


def measured(job, files, how="files"):
    code = "import sys; from benchmarks.large import child; child(*sys.argv[1:3], sys.argv[3:])"
    return json.loads(subprocess.check_output([sys.executable, "-c", code, job, how, *files]))


def cells(name, seconds, peak, against=""):
    return [name, duration(seconds), f"{peak / 1e9:.2f} GB", against]


def experiment(folder):
    files = written(folder, events, 2 * 10**8)
    (seconds, peak), (peer, its) = (measured(job, files) for job in ("lifts", "by hand"))
    against = (
        f"{seconds / peer:.2f}× the time of DuckDB and the call in memory ({its / 1e9:.1f} GB)"
    )
    yield cells("Ten lifts by segment, 2 × 10⁸ rows", seconds, peak, against)
    seconds, times = measured("lifts", files[:20], "held")
    yield ["The same of 2 × 10⁷ rows in memory", duration(seconds), "", f"{times:.2f}× their size"]


def unclustered(job):
    def part(folder):
        files = written(folder, rows, 10**8)
        (seconds, peak), (loaded, _) = (measured(job, files[:10], h) for h in ("files", "read"))
        against = f"{seconds / loaded:.2f}× the time to read and run in memory"
        yield cells(f"A {job}, 10⁷ rows", seconds, peak, against)
        longer, peak = measured(job, files)
        yield cells(f"A {job}, 10⁸ rows", longer, peak, f"{longer / seconds:.1f}× the time for 10⁷")

    part.__name__ = job
    return part


def workers(folder):
    """The bytes are all that cross the loopback interface, Dask's own messages included."""
    from distributed import Client, LocalCluster

    files, found = written(folder, rows, 10**8), {}
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    for count, n in ((1, 100), (2, 100), (2, 32)):
        with LocalCluster(n_workers=count, **loopback) as pool, Client(pool) as client:
            JOBS["mean"](files[:8], executor=client)  # the workers import and load the kernels
            sent, start = _sent(), time.perf_counter()
            JOBS["mean"](files[:n], executor=client, n_resamples=999).summary()
            found[count, n] = time.perf_counter() - start, _sent() - sent
    (one, _), (two, more), (_, fewer) = found.values()
    yield ["A mean, 10⁸ rows, B = 999, one Dask worker", duration(one), "", ""]
    yield ["The same on two workers", duration(two), "", f"{one / two:.2f}× as fast"]
    yield [
        "All the traffic, for 3.2 × 10⁷ rows and 10⁸",
        "",
        "",
        f"{fewer / 1e6:.1f} and {more / 1e6:.1f} MB",
    ]


def beyond(folder):
    """What each of 100 workers would do for 10¹⁰ rows."""
    files, boot = written(folder, rows, 10**8), []
    JOBS["mean"](files[:8])
    first = once(lambda: boot.append(JOBS["mean"](files, workers=1, n_resamples=64)))
    later = once(boot[0].extend, 64)
    yield ["A mean, 10⁸ rows, one thread: the pass that counts", duration(first - later), "", ""]
    yield ["A pass for 64 replicates", duration(later), "", ""]
    sections = Sections.sized([10**10], 1, dirichlet=False, leave_out=False)
    yield [
        "Sharing out the draws of 64 replicates of 10¹⁰ rows",
        duration(once(sections.share, 0, 1)),
        "",
        "",
    ]


def _sent():
    import psutil

    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


PARTS = [experiment, *map(unclustered, list(JOBS)[:4]), workers, beyond]


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.large", description=__doc__)
    parser.add_argument("--folder", help="where to keep the 14 GB of files, for another run")
    publish.add_options(parser)
    options, found = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for part in (each for each in PARTS if re.search(options.only, each.__name__)):
            for row in part(Path(options.folder or scratch)):
                print(publish.line(row), file=sys.stderr, flush=True)
                found.append(row)
    TABLE.report(found, whole=not options.only, write=not options.no_write)


if __name__ == "__main__":
    main()
