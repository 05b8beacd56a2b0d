"""Joins spans and logs by trace, and tallies each window."""
