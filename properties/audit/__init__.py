"""Point the laws at anybody's graph."""
