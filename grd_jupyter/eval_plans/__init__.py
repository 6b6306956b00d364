"""Tiered evaluation plans, deferred validations, and the benchmark corpus."""
