"""The debugger, the commands and the exports: all that people see of `lpt`."""

__version__ = "0.1.0"
