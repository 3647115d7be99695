"""The ways to call a sample. `base` says what a method is, and `registry` lists them."""
