"""Watching a live kernel: what each statement did, which of them are behind the latest scores, and their verdict."""
