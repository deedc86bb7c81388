"""The error for a call that cannot be carried out."""


class UsageError(ValueError):
    """The call or the checker's own set-up is wrong. Commands exit with 2."""
