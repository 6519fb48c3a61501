"""The intermediate form that every front end lowers to, and that the core runs.

`expr` has regular expressions over characters, `lexeme` makes terminals of them and of numbers,
and `program` joins terminals into rules and objects.
"""
