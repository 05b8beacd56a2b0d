"""Boils logs, metrics and probe results down to findings that fit a budget of tokens."""
