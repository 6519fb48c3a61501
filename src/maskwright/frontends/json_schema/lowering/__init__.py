"""Turns shapes into grammar symbols, with a module for each type."""
