class UnfittableError(ValueError):
    """The data cannot support the spec. The message gives the cause and the remedy."""
