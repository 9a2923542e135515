"""The Plan: what Python decides once for an operator and a cell."""
