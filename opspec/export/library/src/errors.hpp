// Failures travel as exceptions inside the library, and leave it as a status.
#pragma once

#include <exception>
#include <new>
#include <sstream>
#include <string>

#include "opspec_tensor.h"

namespace opspec_library {

struct Failure {
    OpspecStatus status;
    const char* code;
    std::string message;
};

inline thread_local Failure last_failure{OPSPEC_SUCCESS, "", ""};

template <class... Parts> std::string text(const Parts&... parts) {
    std::ostringstream joined;
    joined.precision(10);
    (joined << ... << parts);
    return joined.str();
}

template <class... Parts> [[noreturn]] void refuse(const char* code, const Parts&... parts) {
    throw Failure{OPSPEC_INVALID_ARGUMENT, code, text(parts...)};
}

template <class Work> OpspecStatus guarded(Work work) {
    try {
        work();
        return OPSPEC_SUCCESS;
    } catch (Failure& failure) {
        last_failure = std::move(failure);
    } catch (const std::bad_alloc&) {
        last_failure = {OPSPEC_OUT_OF_MEMORY, "", "out of memory"};
    } catch (const std::exception& error) {
        last_failure = {OPSPEC_FAILED, "", error.what()};
    }
    return last_failure.status;
}

}  // namespace opspec_library
