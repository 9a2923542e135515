"""Kernels as text, and the prelude that they are written in."""
