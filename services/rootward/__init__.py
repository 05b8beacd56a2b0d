"""Rootward: an open autonomous SRE. Its Python modules are internal; see docs/interfaces.md."""
