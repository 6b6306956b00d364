"""The benchmark corpus: papers, their implementations, and a score for each."""
