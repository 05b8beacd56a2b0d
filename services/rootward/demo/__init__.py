"""A small shop, and the story of breaking it."""
