"""`opspec export`: an operator as a C and C++ library that needs no Python."""
