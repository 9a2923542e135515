"""The passes that take a lowered chain to the program that is compiled. None changes a bit of any result."""
