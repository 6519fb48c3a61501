"""Maskwright's speed beside other engines, on MaskBench's schemas. Runs on Linux."""
