"""The debugger, as a Textual app."""
