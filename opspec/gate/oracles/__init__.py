"""Asking an operator's oracle: a `call`, a Python reference, or the oracles of a pipeline's steps."""
