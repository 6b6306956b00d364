"""Running code in a mirror of the file system: it sees the user's files and its own writes, and changes nothing.

Start at `mirror`. This guards against accidents, and is no defence against hostile code.
"""
