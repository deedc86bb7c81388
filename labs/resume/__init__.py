"""The worked solution of the resume lab."""
