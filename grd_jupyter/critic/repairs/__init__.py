"""Edits that take a mistake out of the user's code. Each is only a proposal: `fixing` runs and audits it."""
