#include "arena.hpp"

#include <algorithm>
#include <atomic>
#include <new>

namespace opspec_core {

struct alignas(16) Arena::Block {
    Block* older;
    size_t size;

    char* start() { return reinterpret_cast<char*>(this + 1); }
};

namespace {

// AddressSanitizer sees an overrun only if each array has a block to itself.
#ifdef __SANITIZE_ADDRESS__
constexpr bool shares_blocks = false;
#else
constexpr bool shares_blocks = true;
#endif
constexpr size_t smallest_block = 16 << 10, largest_kept_block = 16 << 20;

std::atomic<Arena::Block*> spare_block{nullptr};

}  // namespace

Arena::Arena() : newest_(spare_block.exchange(nullptr)) {
    if (!newest_) return;
    next_ = newest_->start();
    room_ = newest_->size;
}

Arena::~Arena() {
    if (!newest_) return;
    for (Block* block = std::exchange(newest_->older, nullptr); block;) {
        ::operator delete(std::exchange(block, block->older));
    }
    const bool is_kept = shares_blocks && newest_->size <= largest_kept_block;
    ::operator delete(is_kept ? spare_block.exchange(newest_) : newest_);
}

void* Arena::take_from_new_block(size_t bytes) {
    const size_t doubled = std::min(newest_ ? 2 * newest_->size : smallest_block, largest_kept_block);
    const size_t size = shares_blocks ? std::max(doubled, bytes + alignment) : bytes;
    newest_ = new (::operator new(sizeof(Block) + size)) Block{newest_, size};
    const size_t taken = std::min((bytes + alignment - 1) / alignment * alignment, size);
    next_ = newest_->start() + taken;
    room_ = size - taken;
    return newest_->start();
}

}  // namespace opspec_core
