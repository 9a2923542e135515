"""Typed, hash-consed expressions with ranges; fusion; the NumPy evaluator that defines their meaning."""
