"""The branches and clamps of a program: which ones the cases reach, and inputs that reach the rest."""
