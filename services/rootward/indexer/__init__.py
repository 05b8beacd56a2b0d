"""Writes telemetry and incidents to the store, and expires them."""
