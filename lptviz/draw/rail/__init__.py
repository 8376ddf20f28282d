"""The whole graph as a rail, one node a row."""
