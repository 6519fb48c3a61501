"""What Lark's `Indenter` does to a stream of tokens, done to the grammar instead.

`indentation` has the steps. `breaks` splits the newline terminal into the break and the margin
after it. `pairs` finds what opens and closes a bracket or a block. `brackets` lets breaks be
ignored within the former, and `lines` says whose margin follows every other break.
"""
