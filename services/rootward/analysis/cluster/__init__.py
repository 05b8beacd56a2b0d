"""What is wrong with a cluster, and what has changed in it."""
