"""A slow, plain twin of the core, which the core's masks are tested against.

It reads the same programs and shares no other code. `expressions` and `spellings` say what a
pattern's bytes are, `terminals` and `frames` give each kind of symbol its meaning, `parser` joins
them, and `matcher` tries each token byte by byte. Every state that it keeps can be completed, and
it finds that out by searching.
"""
