"""Pure logic: traces, baselines, topology and ranking."""
