"""IR to a schedule to C++ text. One renderer serves the device and the host."""
