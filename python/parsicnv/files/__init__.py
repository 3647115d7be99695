"""How output reaches the disk: whole, under safe names, and safe in a spreadsheet."""
