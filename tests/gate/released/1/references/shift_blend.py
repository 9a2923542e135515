def reference(src, other, **arguments):
    """Only its digest is used."""
