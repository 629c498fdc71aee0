"""One function for each user task: the only layer that wires I/O together."""
