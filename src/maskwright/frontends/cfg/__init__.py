"""What the context-free notations, Lark and GBNF, have in common.

`source` scans a grammar's text and `tree` is what both are parsed to. `recursion` and `collapse`
reshape rules for speed. `lowering` makes a program of them, and `spacing` does so for a grammar
that has ignored text, or in which a terminal restricts what may follow it.
"""
