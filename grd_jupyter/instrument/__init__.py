"""Runs inside the experiment's process and records evidence. It judges nothing."""
