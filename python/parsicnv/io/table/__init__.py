"""From bytes to typed columns. Nothing here knows a file format of the field."""
