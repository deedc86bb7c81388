"""Worked solutions of the four labs. Each folder is a complete submission."""
