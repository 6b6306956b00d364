"""The record: objective, run directories, journal and state. The only code that writes a study's files."""
