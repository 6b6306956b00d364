"""The verbs as methods of `Study`. Each checks its arguments, calls the core, and wraps the outcome."""
