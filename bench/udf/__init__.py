"""Users' functions under nock, against the same logic written by hand for Polars."""
