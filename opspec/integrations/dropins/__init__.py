"""Other libraries' preprocessing, as pipelines of the catalogue's operators. Nothing here computes a pixel."""
