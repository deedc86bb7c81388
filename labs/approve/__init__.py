"""The worked solution of the approve lab."""
