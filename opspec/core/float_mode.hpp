// A program may have told the processor to flush subnormals or to round another way. Our results must not follow.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

#include "span.hpp"

namespace opspec_core {

#ifdef __x86_64__

// <cfenv> also saves the x87's state, which takes a tenth of a small call.
class DefaultFloatMode : Immovable {
public:
    DefaultFloatMode() {
        if (differs()) _mm_setcsr(default_mode);
    }
    ~DefaultFloatMode() {
        if (differs()) _mm_setcsr(callers_);
    }

private:
    static constexpr unsigned default_mode = 0x1F80, status_flags = 0x3F;

    bool differs() const { return (callers_ & ~status_flags) != default_mode; }

    unsigned callers_ = _mm_getcsr();
};

#else

class DefaultFloatMode : Immovable {
public:
    DefaultFloatMode() {
        std::fegetenv(&callers_);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatMode() { std::fesetenv(&callers_); }

private:
    std::fenv_t callers_;
};

#endif

}  // namespace opspec_core
