// Failures travel as exceptions inside the core. Each front end turns them into its own kind.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "span.hpp"

namespace opspec_core {

enum class Status : uint8_t { invalid_argument = 1, unavailable, out_of_memory, failed };

struct Failure : std::runtime_error {
    Failure(Status status, std::string_view code, const std::string& message)
        : std::runtime_error(message), status(status), code(code) {}

    Status status;
    std::string code;  // for an invalid argument, the rule that was broken
};

// An argument's name, or that of an item of it.
struct Label {
    std::string_view name;
    int64_t index = -1;
};

std::string to_text(double value);
std::string to_text(Span<const int64_t> shape);
std::string to_text(const Label& label);

template <class Part> void append(std::string& whole, const Part& part) {
    if constexpr (std::is_convertible_v<Part, std::string_view>) {
        whole += part;
    } else if constexpr (std::is_integral_v<Part>) {
        whole += std::to_string(part);
    } else {
        whole += to_text(part);
    }
}

template <class... Parts> std::string text(const Parts&... parts) {
    std::string whole;
    (append(whole, parts), ...);
    return whole;
}

template <class... Parts> [[noreturn, gnu::cold]] void refuse(std::string_view code, const Parts&... parts) {
    throw Failure(Status::invalid_argument, code, text(parts...));
}

template <class... Parts> [[noreturn, gnu::cold]] void fail(Status status, const Parts&... parts) {
    throw Failure(status, "", text(parts...));
}

// Runs `after` whether or not `work` fails.
template <class Work, class After> void ensuring(const Work& work, const After& after) {
    try {
        work();
    } catch (const std::exception&) {
        after();
        throw;
    }
    after();
}

}  // namespace opspec_core
