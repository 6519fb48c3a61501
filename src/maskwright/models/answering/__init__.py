"""Ways to get a right answer, and not only a valid one. Each is a job built on plain decoding.

`jobs` chooses among them for a task. None of them widens a constraint: every answer is still
loaded by the constraint that the caller gave.
"""
