"""The views of a result, for every command."""
