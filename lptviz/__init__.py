"""The debugger, the commands and the exports: all that people see of `lpt`."""
