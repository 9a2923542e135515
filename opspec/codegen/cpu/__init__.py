"""The CPU's schedules, the loops that they choose among, and their vector code."""
