"""The passes before LPT, which bring a graph into the form that its rules expect."""
