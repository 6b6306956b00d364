"""The Critic: it gathers evidence about a run, and judges the run by that evidence alone."""
