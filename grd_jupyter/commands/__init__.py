"""The verbs: declared once, and offered as `Study` methods, as the `grd` program and to the magics."""
