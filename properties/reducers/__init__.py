"""What holds for any reducer or graph. Shared by the lab properties and the audit."""
