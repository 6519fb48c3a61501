"""What llguidance and XGrammar add to both context-free notations, as steps on `cfg`'s rules.

`attributes` reads a rule's attributes, and makes a `Run` of a rule that they make a terminal.
`stops` lets the text after a stop stand for the stop, and `rivals` gives lazy rules their
precedence; both ask `starts` what can come first. `steps` takes them in order. `captures` has the
constraint that results. `substrings` builds a pattern, `macros` reads XGrammar's EBNF, and
`ignored` says where ignored text may stand.
"""
