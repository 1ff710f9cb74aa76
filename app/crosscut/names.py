"""What a panel, a model, a set of factors or a key may be called."""

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"
