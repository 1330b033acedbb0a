"""Results as HTML: a table for a notebook, and the report's page."""

import base64
import functools
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from bootjack.display.text import View, printable
from bootjack.interrupt import uninterrupted

if TYPE_CHECKING:
    from bootjack.display.forest import Panel


@dataclass(frozen=True)
class Picture:
    """A drawing, and what it shows in words."""

    description: str
    address: str  # a data URL


@dataclass(frozen=True)
class Section:
    """A part of the report. `body` is HTML that a result made of itself; the rest is text."""

    heading: str = ""
    paragraphs: Sequence[str] = ()
    view: View | None = None
    body: Markup | None = None
    code: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    verdicts: Sequence[tuple[str, Sequence[str]]] = ()  # each a heading over a list
    forest: Sequence["Panel"] = ()
    parts: Sequence["Section"] = ()
    folded: bool = False


@functools.cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("bootjack.display"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def as_html(view: View) -> str:
    """A fragment for a notebook, which is told not to look for mathematics in it."""
    return _templates().get_template("notebook.html").render(view=view)


def as_page(title: str, lines: Sequence[str], sections: Sequence[Section]) -> str:
    """A whole page that loads nothing and runs nothing."""
    page = _templates().get_template("report.html")
    return page.render(title=title, lines=lines, sections=sections)


def picture(description: str, size: tuple[float, float], draw: Callable[[Any], Any]) -> Picture:
    """What `draw(ax)` draws, as SVG. Neither pyplot nor the user's style has any part in it."""
    with uninterrupted():
        from matplotlib import style
        from matplotlib.figure import Figure

    svg = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "bootjack", "font.size": 11}
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has the fonts
        figure = Figure(size, layout="constrained")
        draw(figure.subplots())
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(svg.getvalue()).decode()
    return Picture(description, f"data:image/svg+xml;base64,{encoded}")
