"""Buses, stores and every other outside system: the only importers of their clients."""
