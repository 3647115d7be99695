"""From typed columns to frames: what each file format means."""
