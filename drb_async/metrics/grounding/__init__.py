"""Grounding: how much of all that a report asserts its sources support."""
