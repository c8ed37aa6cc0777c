"""The suites, by name."""

from bench.frames import groupby, hard, joins, operators

SUITES = {"groupby": groupby.SUITE, "joins": joins.SUITE, "operators": operators.SUITE, "hard": hard.SUITE}
