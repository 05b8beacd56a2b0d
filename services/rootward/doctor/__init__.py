"""Checks each connection that the settings ask for. No check changes or sends anything."""
