"""Chat templates: running them safely, and seeing how they write a model's reply."""
