"""Runs a language model under a constraint: generate, stream, classify and trace."""
