"""`--reference`: a lab whose oracle is its solution. docs/development.md says how it runs."""
