"""Text and links that cover the panes: the report, an explanation, the keys, a choice."""
