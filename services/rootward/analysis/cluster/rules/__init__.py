"""A module with `findings(cluster)` for each family of faults, and what they share."""
