"""What the debugger's keys do, where that takes more than a line. Each is given the screen."""
