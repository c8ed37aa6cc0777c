"""Plans over unbounded PCollections, as transforms. `docs/beam-streams.md` says what they can do."""

from nock.beam._streams.cutter import expand

__all__ = ["expand"]
