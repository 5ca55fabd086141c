"""One file for each command, which is also a function of the Python API."""
