"""Everything under `generated/`. The same specs always give the same bytes."""
