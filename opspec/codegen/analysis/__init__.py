"""Facts about a stage: what it reads, and where its borders are idle."""
