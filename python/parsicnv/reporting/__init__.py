"""Results as HTML: the report, and what a notebook shows."""

from parsicnv.reporting.page import report

__all__ = ["report"]
