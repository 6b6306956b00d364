"""One module for each finding code: its docstring is the code's page in the docs, and its `RULE` says the rest."""
