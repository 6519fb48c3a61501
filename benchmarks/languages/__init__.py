"""The grammars that `benchmarks.grammars` measures, and seeded writers of texts in them."""
