"""Buses and stores: the only importers of their clients."""
