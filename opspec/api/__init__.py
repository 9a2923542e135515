"""Operators, steps and latches as users call them, and what is particular to each array library."""
