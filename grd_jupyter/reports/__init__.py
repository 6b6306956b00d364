"""Everything that people read: Markdown files, HTML cards and their plain-text twins."""
