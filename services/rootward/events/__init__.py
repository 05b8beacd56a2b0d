"""Typed events and their Avro codec: all that services share."""
