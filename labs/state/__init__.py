"""The worked solution of the state lab."""
