"""The one error that is shown to the user as it stands."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""
