"""Turns OTLP, Zipkin and alert webhooks into durable events."""
