"""The built-in labs. Importing them does not import LangGraph."""
