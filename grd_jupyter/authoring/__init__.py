"""Writing objectives and experiments from a data report, by templates or by Claude."""
