"""Compilers: CANN's where it is installed, and the host's."""
