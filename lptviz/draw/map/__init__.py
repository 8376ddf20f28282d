"""The map: a whole network as boxes and wires, whose blocks open in place."""
