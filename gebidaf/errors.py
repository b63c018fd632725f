"""The one exception that stands for a mistake that the user can mend."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""
