"""Compares each service's windows with its baselines."""
