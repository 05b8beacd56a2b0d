"""Reads what `kubectl describe` prints into the API's own shape. What it omits stays absent."""
