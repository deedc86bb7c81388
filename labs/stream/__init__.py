"""The worked solution of the stream lab."""
