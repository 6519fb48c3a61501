"""All that is known of version 1, whose pickles hold our classes' paths and private attributes.

`names` keeps those paths resolving, `constraints` turns the attributes into the fields of version
2, and `program` reads the grammars.
"""
