"""The one exception that users need to catch, and a help in wording it."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, a frame or an option cannot be used. The message names the cause."""


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message."""
    names = [name[:60] if name.isprintable() else ascii(name[:60]) for name in names]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more or "none"
