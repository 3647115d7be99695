"""Runs the stages in order, on frames or on many files."""
