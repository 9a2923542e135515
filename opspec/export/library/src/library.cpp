// All that is the same for every operator. As one unit it builds in a third of the time.
#include "arguments.cpp"
@core_sources@
#include "definition.cpp"
#include "invocation.cpp"
