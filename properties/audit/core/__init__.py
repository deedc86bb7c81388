"""Choose, run, check the history against the laws, shrink, and replay."""
