"""From recorded calls to a trace: which rows of which data reached which model."""
