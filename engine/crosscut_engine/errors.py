class InputError(ValueError):
    """What the user gave cannot be used. The message gives the cause and the remedy."""


class UnfittableError(InputError):
    """The data cannot support the spec."""
