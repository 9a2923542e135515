"""The done-gate: it decides by running things."""
