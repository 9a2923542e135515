// The memory of one call's planning. A call of a size that has been seen asks the system for none.
#pragma once

#include <memory>
#include <type_traits>

#include "span.hpp"

namespace opspec_core {

class Arena : Immovable {
public:
    Arena();
    ~Arena();

    // Even an empty span has an address.
    template <class T> Span<T> uninitialised(size_t count) {
        static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignment);
        return {static_cast<T*>(take(count * sizeof(T))), count};
    }

    template <class T> Span<T> make(size_t count) {
        const Span<T> items = uninitialised<T>(count);
        std::uninitialized_value_construct(items.begin(), items.end());
        return items;
    }

    struct Block;

private:
    static constexpr size_t alignment = 16;

    [[gnu::always_inline]] void* take(size_t bytes) {
        const size_t rounded = (bytes + alignment - 1) / alignment * alignment;
        if (rounded >= room_) return take_from_new_block(bytes);
        room_ -= rounded;
        return std::exchange(next_, next_ + rounded);
    }

    void* take_from_new_block(size_t bytes);

    Block* newest_ = nullptr;
    char* next_ = nullptr;
    size_t room_ = 0;
};

}  // namespace opspec_core
