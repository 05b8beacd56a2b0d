"""Readers of what Kubernetes and its tools print."""
