"""Rules with a parameter, such as a column or a depth, for a core whose rules have none.

A grammar is lowered once, with holes where the parameter matters. `copier` copies the rules that
lead to a hole for each value that can be reached, and `columns` uses it for indentation.
"""
