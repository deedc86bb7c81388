"""All that touches LangChain's internals or differs between providers."""
