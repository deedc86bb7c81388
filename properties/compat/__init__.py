"""All that differs between library versions or touches their internals."""
