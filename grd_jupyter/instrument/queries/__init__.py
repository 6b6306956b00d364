"""Seeing into a query that joins or combines rows: its tables are recorded as read, so a probe can change them."""
