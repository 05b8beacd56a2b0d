"""A small shop to watch and break. It stands alone: it imports nothing else of Rootward."""
