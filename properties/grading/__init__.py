"""Find submissions, grade them and write the reports."""
