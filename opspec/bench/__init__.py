"""Timing operators beside a copy."""
