"""Threads, progress and forked processes."""
