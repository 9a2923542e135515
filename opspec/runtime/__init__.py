"""Executing Plans: arrays, argument checks, streams, the kernel cache, back ends and latches."""
