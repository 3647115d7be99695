"""The formats of probe files, with a module for each family."""
