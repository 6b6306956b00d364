"""What leads from one run to the next: decisions at gates, `--continue` and `--auto`."""
