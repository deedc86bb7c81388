"""Find inputs that a caller could pass, and that reach every branch."""
