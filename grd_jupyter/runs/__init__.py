"""The life of one run: create, execute, finalize; and audit, reproduce or graduate it."""
