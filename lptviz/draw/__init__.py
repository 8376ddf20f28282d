"""How graphs look: labels, colours and scenes for every view, and drawing in terminal cells."""
