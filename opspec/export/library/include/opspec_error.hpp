/// @file What the C++ wrapper of every library exported by opspec throws.
#ifndef OPSPEC_ERROR_HPP
#define OPSPEC_ERROR_HPP

#include <stdexcept>
#include <string>

#include "opspec_tensor.h"

namespace opspec {

class Error : public std::runtime_error {
public:
    Error(OpspecStatus status, const char* code, const char* message)
        : std::runtime_error(message), status_(status), code_(code) {}

    OpspecStatus status() const { return status_; }

    /// For OPSPEC_INVALID_ARGUMENT, the rule that was broken, such as "unsupported-dtype". Codes are stable.
    const std::string& code() const { return code_; }

private:
    OpspecStatus status_;
    std::string code_;
};

}  // namespace opspec

#endif
