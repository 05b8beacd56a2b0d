"""Answers requests for evidence with typed tools, none of which can change anything."""
