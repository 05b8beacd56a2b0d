"""One module for each family of faults. Each has `findings(cluster)`."""
