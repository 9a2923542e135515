// Failures travel as exceptions inside the library, and leave it as a status.
#pragma once

#include <new>

#include "core/failure.hpp"
#include "core/float_mode.hpp"
#include "opspec_tensor.h"

namespace opspec_core::exported {

struct LastFailure {
    OpspecStatus status;
    std::string code, message;
};

inline thread_local LastFailure last_failure{OPSPEC_SUCCESS, "", ""};

template <class Work> OpspecStatus guarded(Work work) {
    const DefaultFloatMode mode;
    try {
        work();
        return OPSPEC_SUCCESS;
    } catch (const Failure& failure) {
        last_failure = {static_cast<OpspecStatus>(failure.status), failure.code, failure.what()};
    } catch (const std::bad_alloc&) {
        last_failure = {OPSPEC_OUT_OF_MEMORY, "", "out of memory"};
    } catch (const std::exception& error) {
        last_failure = {OPSPEC_FAILED, "", error.what()};
    }
    return last_failure.status;
}

}  // namespace opspec_core::exported
