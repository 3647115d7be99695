"""What a run gives, in memory and as a folder."""
