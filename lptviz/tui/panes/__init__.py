"""The parts of the screens. Each draws what it is given, and changes nothing of the run."""
