"""The one exception that users need to catch."""


class InputError(ValueError):
    """A file, a frame or an option cannot be used. The message names the cause."""
