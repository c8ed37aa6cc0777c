"""Benchmarks on frames in memory: group-bys, joins, single operators and hard data."""
