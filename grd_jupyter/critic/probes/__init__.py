"""Running the experiment again on changed input."""
