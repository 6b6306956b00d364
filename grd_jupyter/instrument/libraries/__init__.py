"""One adapter for each library: it turns that library's calls into events."""
