"""The walk-through: a whole run as one web page."""
