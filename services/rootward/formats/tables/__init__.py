"""CSV tables of spans, logs and metrics. `reader.read_table` is the way in."""
