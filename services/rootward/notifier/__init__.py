"""Tells people and other systems what has become of incidents."""
