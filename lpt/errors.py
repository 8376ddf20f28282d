"""The errors that `lpt` raises on purpose."""


class ModelError(Exception):
    """A model cannot be read, evaluated or saved. The message names the place and the cause."""


class MissingDataError(ModelError):
    """The values of a constant are needed, and the file does not have them."""


class RuleError(Exception):
    """A rule raised an error, broke the graph or never ended."""
