"""All that touches LangGraph's internals or differs between its versions."""
