"""Errors that a user can act on. Each message is one line: the cause, then the remedy."""


class SpamnbError(Exception):
    """Base of every error that spamnb raises on purpose."""


class SourceError(SpamnbError):
    """Mail or a table could not be read."""


class ModelError(SpamnbError):
    """A model is missing, damaged, read-only, too new or out of reach."""
