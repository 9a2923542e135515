#include "failure.hpp"

#include <array>
#include <cstdio>

namespace opspec_core {

std::string to_text(double value) {
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), "%.10g", value);
    return digits.data();
}

std::string to_text(Span<const int64_t> shape) {
    std::string sizes;
    for (const int64_t size : shape) sizes += text(sizes.empty() ? "" : ", ", size);
    return text("(", sizes, shape.size() == 1 ? ",)" : ")");
}

std::string to_text(const Label& label) {
    return label.index < 0 ? text("`", label.name, "`") : text("`", label.name, "[", label.index, "]`");
}

}  // namespace opspec_core
