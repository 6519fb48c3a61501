"""Fuzzes the parsers and the core. `fuzz/run` builds the sanitized core and runs this."""
