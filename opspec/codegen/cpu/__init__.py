"""The loops that the CPU schedule chooses among, and their vector code."""
