"""Semantics text to IR."""
