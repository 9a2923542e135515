"""The process that runs an oracle. It is loaded under a name of its own, and never imports opspec."""
