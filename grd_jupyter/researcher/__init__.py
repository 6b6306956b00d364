"""The research loop: starting runs, routing verdicts to gates, and carrying out decisions."""
