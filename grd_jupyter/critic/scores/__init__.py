"""Which observed evaluation each reported number is."""
