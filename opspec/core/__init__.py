"""The C++ that runs any Plan. `python/` binds it to this package, and an exported library takes a copy of the rest."""

try:
    from opspec.core import _native as native
except ImportError as error:
    raise ImportError(
        f"opspec's core is not built, or cannot be loaded ({error}): run `make setup` or `pip install .` in the clone"
    ) from error

__all__ = ["native"]
