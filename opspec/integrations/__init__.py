"""Operators in other systems: image files, Holoscan and Ray."""
