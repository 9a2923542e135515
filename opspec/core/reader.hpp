// Reading what opspec/plan/writer.py writes: 64-bit integers, texts and lists, behind a header and a checksum.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "numbers.hpp"

namespace opspec_core {

// Whatever does not fit the format is a failure, so that damaged bytes are never run.
class Reader {
public:
    Reader(std::string_view bytes, std::string_view header);

    Word word();
    bool flag() { return index(2) != 0; }
    int64_t within(int64_t low, int64_t high);
    uint32_t index(size_t count) { return static_cast<uint32_t>(within(0, static_cast<int64_t>(count) - 1)); }
    std::string text();
    const Dtype* dtype();
    void finish() const { expect(rest_.empty(), "it has bytes left over"); }

    template <class Read> auto list(Read read) {
        std::vector<decltype(read())> items;
        for (size_t count = index(rest_.size()); count > 0; --count) items.push_back(read());
        return items;
    }

    std::vector<uint32_t> indices(size_t count) {
        return list([&] { return index(count); });
    }

    static void expect(bool holds, std::string_view otherwise);

private:
    std::string_view take(size_t count);

    std::string_view rest_;
};

}  // namespace opspec_core
