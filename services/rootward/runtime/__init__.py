"""Wiring: runs the services' handlers directly, embedded or on Kafka."""
