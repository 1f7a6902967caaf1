// A channel's buffer: a queue of fixed capacity.

#ifndef WEFT_INTERNAL_RING_H_
#define WEFT_INTERNAL_RING_H_

#include <cstddef>
#include <memory>
#include <utility>

namespace weft::internal {

template <typename T>
class Ring {
 public:
  explicit Ring(std::size_t capacity)
      : capacity_(capacity),
        slots_(capacity ? std::allocator<T>().allocate(capacity) : nullptr) {}
  // Leaves `other` usable, with no capacity.
  Ring(Ring&& other) noexcept
      : size_(std::exchange(other.size_, 0)),
        first_(other.first_),
        capacity_(std::exchange(other.capacity_, 0)),
        slots_(std::exchange(other.slots_, nullptr)) {}
  ~Ring() {
    while (size_ > 0) Pop();
    if (slots_) std::allocator<T>().deallocate(slots_, capacity_);
  }

  std::size_t size() const noexcept { return size_; }
  std::size_t capacity() const noexcept { return capacity_; }
  bool full() const noexcept { return size_ == capacity_; }
  T& front() noexcept { return slots_[first_]; }

  void Push(T&& value) {
    const std::size_t end = first_ + size_;
    std::construct_at(slots_ + (end < capacity_ ? end : end - capacity_),
                      std::move(value));
    ++size_;
  }

  void Pop() noexcept {
    std::destroy_at(slots_ + first_);
    // Starting over keeps a large ring that is seldom full in few pages.
    if (--size_ == 0 || ++first_ == capacity_) first_ = 0;
  }

 private:
  std::size_t size_ = 0;
  std::size_t first_ = 0;
  std::size_t capacity_;
  T* slots_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_RING_H_
