"""The two ways that evoq ends badly. Each carries one line for the user."""


class Mistake(ValueError):
    """The request cannot be met as given. The message names cause and cure; the exit status is 2."""


class Failure(RuntimeError):
    """A sound request went wrong on the way. The exit status is 1."""
