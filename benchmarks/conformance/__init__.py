"""How much of JSON Schema each engine gets right."""
