"""Databases, through ADBC: `read_sql` and `to_sql`, and the tables of `nock.open`."""
