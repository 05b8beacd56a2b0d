"""Speed and memory, each beside its baseline in one run. docs/speed.md has the results."""
