"""Setting a repository up, starting a spec, and regenerating what follows from the specs."""
