"""The intermediate form that every front end lowers to, and that the core runs.

`expr` has regular expressions over characters, and `lexeme` makes terminals of them and of numbers.
`nodes` has the parts of a grammar, and `program` the table that holds them and its builder.
"""
