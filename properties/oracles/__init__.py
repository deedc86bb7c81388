"""The right answers, in plain Python: no LangGraph, and no code shared with any solution."""
