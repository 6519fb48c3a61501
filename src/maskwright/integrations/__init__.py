"""Adapters for the stacks that run models. Each imports its stack only when used."""
