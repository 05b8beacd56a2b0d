"""Readers for what people and senders give us, and the JSON that we give back."""
