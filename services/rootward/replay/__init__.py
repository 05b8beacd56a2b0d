"""Turns files into one stream of events in time order."""
