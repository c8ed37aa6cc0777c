"""Python's values as the items of the store, and back. Nothing is pickled: a note names one of a fixed set of
forms, whose function is given the item's parts.

Stored objects outlive releases, so a form's note and parts never change. A new form gets a new note.
"""

from nock._store import arrays, frames, scalars

__all__ = ["arrays", "frames", "scalars"]  # each registers its forms
