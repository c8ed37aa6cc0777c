"""What nock knows about a DataFrame or Series before it is computed.

A `Frame` is `Rows` (a plan), `Column`s (expressions over those rows, with their pandas dtypes),
`Labels` for the columns and a `RowIndex`. All are immutable. `docs/front-end.md` has the overview.
"""

from nock._model.column import Column, Gap
from nock._model.frame import Frame
from nock._model.index import RowIndex
from nock._model.labels import Labels
from nock._model.rows import LookUp, Rows, Step

__all__ = ["Column", "Frame", "Gap", "Labels", "LookUp", "RowIndex", "Rows", "Step"]
