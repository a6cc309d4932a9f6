"""The one exception that users see."""


class RemError(Exception):
    """A fault in the input or the surroundings. Its message is one line with the cause and the cure."""
