// Whether the memory that a call writes is shared with anything else that it uses.
#pragma once

#include <optional>

#include "images.hpp"

namespace opspec_core {

struct Use {
    const Images* images;
    bool is_written;
};

bool overlaps_itself(const Images& images, int64_t entry);

// The place of a use that shares a byte with a written one, or may do so. No written array may overlap itself.
// With `in_place`, an array may be read and written through the very same view.
std::optional<size_t> find_overlap(Span<const Use> uses, bool in_place, Arena& arena);

}  // namespace opspec_core
