"""How every result prints, in a terminal and in a notebook."""

from bootjack.display.bayes_text import Page
from bootjack.display.text import View
from bootjack.interrupt import uninterrupted


class Shown:
    """A result that prints as its `view`."""

    __slots__ = ()

    def view(self) -> View | Page:
        """What is printed, in parts."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.view().text()

    def _repr_html_(self) -> str:
        with uninterrupted():
            from bootjack.display.html import as_html

        view = self.view()
        return as_html(view) if isinstance(view, View) else view.html()
