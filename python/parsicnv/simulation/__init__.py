"""Simulated data with their truth."""
