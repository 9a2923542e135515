"""From a stage's pixel to a tile of machine operations."""
