"""Choose the cases to run: draw them, change those that showed something new, and shrink them."""
