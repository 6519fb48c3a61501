"""`connect`: a model that a server runs. Only `server.py` imports the `openai` package."""
