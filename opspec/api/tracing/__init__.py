"""Pipelines that are written as Python functions. Running one on stand-ins records a pipeline spec."""
