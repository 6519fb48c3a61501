"""Compares Maskwright with llguidance and XGrammar, on random grammars in each one's dialect."""
