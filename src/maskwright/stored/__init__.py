"""Constraints and vocabularies as plain data, and the pickles that hold it."""
