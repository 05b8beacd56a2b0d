"""Describes the HTTP API. A test holds it to the routes and their real replies."""
