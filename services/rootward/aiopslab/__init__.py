"""Rootward as an agent of AIOpsLab, which sees and changes a cluster only through its calls."""

from rootward.aiopslab.agent import Agent

__all__ = ["Agent"]
