"""How often answers are right, against Outlines on the same model."""
