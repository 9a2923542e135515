"""Picture files, read as they are meant to be seen."""
