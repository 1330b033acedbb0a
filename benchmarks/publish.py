"""The manual's tables of measurements, which the benchmarks write, and the studies' options.

A table lies between `<!-- benchmark: TITLE -->` and `<!-- end -->`. One that its page lacks is
added at the end, under its title.
"""

import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"


def line(cells):
    return f"| {' | '.join(cells)} |"


@dataclass(frozen=True)
class Table:
    """A table of a page. A row is a list of cells, the first of which is its name."""

    page: Path
    title: str
    caption: str
    columns: tuple

    def text(self, lines):
        rule = "|---|" + "--:|" * (len(self.columns) - 1)
        return "\n".join([self.caption, "", line(self.columns), rule, *lines])

    def write(self, rows, *, whole):
        """Replace all the rows if these are the `whole` table, or else those of the same names."""
        page = self.page.read_text(encoding="utf-8")
        start = f"<!-- benchmark: {self.title} -->\n"
        if start not in page:
            page += f"\n## {self.title}\n\n{start}<!-- end -->\n"
        before, rest = page.split(start)
        region, after = rest.split("<!-- end -->", 1)
        old = [] if whole else list(re.finditer(r"^\| (.*?) \|.*", region, re.MULTILINE))[1:]
        lines = {row[1]: row[0] for row in old} | {row[0]: line(row) for row in rows}
        region = f"{start}\n{self.text(lines.values())}\n\n<!-- end -->"
        self.page.write_text(before + region + after, encoding="utf-8")

    def report(self, rows, *, whole, write):
        """Print the rows, and perhaps write them. Without rows, nothing changes."""
        if rows:
            print(f"\n{self.text(map(line, rows))}", flush=True)
            if write:
                self.write(rows, whole=whole)


def size(runs, resamples):
    """A caption's sentence on how much was simulated."""
    return (
        f"Each design has {runs:,} data sets of {resamples:,} replicates, so a share near 0.95 or "
        f"0.05 has a standard error of {(0.95 * 0.05 / runs) ** 0.5:.3f}."
    )


def add_options(parser):
    parser.add_argument("--only", default="", help="run the rows whose names match this pattern")
    parser.add_argument("--no-write", action="store_true", help="leave the manual as it is")


def study_options(parser):
    """A study's options. It writes only with its own at their defaults, as the manual states."""
    defaults = vars(parser.parse_args([]))
    add_options(parser)
    parser.add_argument("--jobs", type=int, default=1, help="processes; the figures are the same")
    options = parser.parse_args()
    options.write = not options.no_write and defaults.items() <= vars(options).items()
    return options


def in_parallel(function, items, jobs):
    with ProcessPoolExecutor(jobs) as pool:
        return list(pool.map(function, items))
