"""Compresses logs into contexts that a person or a model can read."""
