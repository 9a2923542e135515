#include "reader.hpp"

#include "failure.hpp"

namespace opspec_core {
namespace {

// As zlib computes it.
uint32_t crc32(std::string_view bytes) {
    uint32_t remainder = ~0U;
    for (const char byte : bytes) {
        remainder ^= static_cast<uint8_t>(byte);
        for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xEDB88320;
    }
    return ~remainder;
}

}  // namespace

Reader::Reader(std::string_view bytes, std::string_view header) : rest_(bytes) {
    const Word checksum = word();
    expect(checksum == crc32(rest_), "its checksum is wrong");
    expect(text() == header, "it is of another kind or version");
}

Word Reader::word() { return read_as<Word>(take(sizeof(Word)).data()); }

int64_t Reader::within(int64_t low, int64_t high) {
    const Word value = word();
    expect(low <= value && value <= high, "a number is out of range");
    return value;
}

std::string Reader::text() { return std::string(take(index(rest_.size()))); }

const Dtype* Reader::dtype() {
    const Dtype* found = dtype_named(text());
    expect(found != nullptr, "a dtype is unknown");
    return found;
}

void Reader::expect(bool holds, std::string_view otherwise) {
    if (!holds) fail(Status::failed, "a Plan is damaged, and was not run: ", otherwise);
}

std::string_view Reader::take(size_t count) {
    expect(count <= rest_.size(), "it ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
}

}  // namespace opspec_core
