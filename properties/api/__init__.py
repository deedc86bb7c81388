"""The functions for users' own test suites."""
