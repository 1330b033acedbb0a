"""Notes about a result that know more than their text."""

from typing import Any


class Note(str):
    """A sentence that names a cell, a label, a replicate or an error's message.

    It is a string in every way, and a saved run holds `private` in its place. Joining or formatting
    gives a plain string, so reword one by `within`. A note that names none of those is a plain
    string already.

    Attributes:
        private: The sentence with nothing of the data in it.
    """

    private: str

    def __new__(cls, text: str, private: str = "") -> "Note":
        note = super().__new__(cls, text)
        note.private = private
        return note


def private(note: str) -> str:
    """What a saved run may hold of a note."""
    return note.private if isinstance(note, Note) else note


def within(template: str, note: str) -> Note:
    """The note in place of the last "{}" in a longer sentence, in both of its forms."""
    before, _, after = template.rpartition("{}")
    return Note(before + note + after, before + private(note) + after)


class Tally(str):
    """A sentence made of text and counts of rows, so that those of several pieces can be added."""

    parts: tuple[str | int, ...]

    def __new__(cls, *given: Any) -> "Tally":
        parts = [each for own in given for each in getattr(own, "parts", [own])]
        parts = [each if isinstance(each, str) else int(each) for each in parts]
        tally = super().__new__(cls, "".join(e if isinstance(e, str) else f"{e:,}" for e in parts))
        tally.parts = tuple(parts)
        return tally

    @property
    def wording(self) -> tuple[str, ...]:
        return tuple(each for each in self.parts if isinstance(each, str))

    def plus(self, other: "Tally", times: int = 1) -> "Tally":
        """With the counts of another that has the same wording added, or with −1 taken away."""
        pairs: Any = zip(self.parts, other.parts, strict=True)
        return Tally(*(a if isinstance(a, str) else a + times * b for a, b in pairs))
