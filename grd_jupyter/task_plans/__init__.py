"""Running a plan of experiments: its graph, its budget, and the machines that execute it."""
