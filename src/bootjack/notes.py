"""A note about a result that knows how to say the same without the data."""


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
