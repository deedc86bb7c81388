"""The audit's laws: each check reads a run, and may make further runs to be sure."""
