"""YAML to frozen models with positions; diagnostics; the support matrix."""
