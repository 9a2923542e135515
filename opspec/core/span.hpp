// A view of elements that something else owns.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace opspec_core {

template <class T> class Span {
public:
    Span() = default;
    Span(T* data, size_t size) : data_(data), size_(size) {}

    template <class Owner, class = std::enable_if_t<std::is_convertible_v<decltype(std::declval<Owner&>().data()), T*>>>
    Span(const Owner& owner) : data_(owner.data()), size_(owner.size()) {}  // NOLINT(misc-explicit-constructor)

    T* data() const { return data_; }
    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* begin() const { return data_; }
    T* end() const { return data_ + size_; }
    T& operator[](size_t index) const { return data_[index]; }
    T& back() const { return data_[size_ - 1]; }
    Span part(size_t first, size_t count) const { return {data_ + first, count}; }

private:
    T* data_ = nullptr;
    size_t size_ = 0;
};

// A base for what holds a resource or a lock for as long as it lives.
struct Immovable {
    Immovable() = default;
    Immovable(const Immovable&) = delete;
    Immovable& operator=(const Immovable&) = delete;
};

}  // namespace opspec_core
