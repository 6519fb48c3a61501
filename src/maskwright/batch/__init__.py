"""`maskwright batch`: a prompt for each row of a table, and an output that can be resumed."""
