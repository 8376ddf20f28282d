"""The JSON graph file, made to be typed by hand. docs/graph-file.md describes it."""
