"""How graphs look: labels, colours and scenes for every view, and their drawing in terminal cells."""
