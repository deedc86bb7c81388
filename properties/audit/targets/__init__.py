"""What to audit, and how it is loaded and run."""
