"""Calls in the formats of other tools."""
