"""Run code that may hang or crash in workers, and search for the input that breaks it."""
