"""Runbook action files: what users allow Rootward to do outside Kubernetes."""
