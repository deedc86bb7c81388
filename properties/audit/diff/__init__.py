"""Run the same cases on two versions of a graph, and compare what can be observed."""
