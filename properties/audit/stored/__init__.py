"""The threads of `--checkpoints`. They are copied to a local file, and a worker reads that."""
