"""Adapters for the stacks that call us. Each imports its stack only when used.

Only the names in a module's `__all__` are public.
"""
