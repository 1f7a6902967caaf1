// An input range over values that another context holds.

#ifndef WEFT_INTERNAL_PULL_RANGE_H_
#define WEFT_INTERNAL_PULL_RANGE_H_

#include <cstddef>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"

namespace weft::internal {

template <typename Value>
void* WordFor(Value& value) noexcept {
  return const_cast<std::remove_cv_t<Value>*>(std::addressof(value));
}

// Passes values of type T by address to `Derived::Pass(void*)`. The reader may
// change or move them, so an lvalue is copied unless T is a
// reference.
template <typename Derived, typename T>
class ValueWriter {
 public:
  WEFT_ALWAYS_INLINE auto operator()(T&& value) {
    return static_cast<Derived*>(this)->Pass(WordFor(value));
  }
  WEFT_ALWAYS_INLINE auto operator()(const std::remove_reference_t<T>& value)
    requires(!std::is_reference_v<T> && std::is_copy_constructible_v<T>)
  {
    return (*this)(T(value));
  }
};

// `Derived::Pull()` gives the address of the next value, or null at the end.
template <typename Derived, typename T>
class PullRange {
  using Value = std::remove_reference_t<T>;

 public:
  class iterator {
   public:
    using value_type = std::remove_cvref_t<T>;
    using reference = std::conditional_t<std::is_reference_v<T>, T, Value&>;
    using difference_type = std::ptrdiff_t;
    using iterator_concept = std::input_iterator_tag;

    iterator() = default;
    reference operator*() const {
      return static_cast<reference>(*range_->current_);
    }
    Value* operator->() const { return range_->current_; }
    WEFT_ALWAYS_INLINE iterator& operator++() {
      range_->Next();
      return *this;
    }
    WEFT_ALWAYS_INLINE void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const {
      return range_->current_ == nullptr;
    }

   private:
    friend PullRange;
    explicit iterator(PullRange* range) : range_(range) {}
    PullRange* range_ = nullptr;
  };

  // Moves on to the next value, which is valid until the one after. Null at the
  // end, and from then on.
  WEFT_ALWAYS_INLINE Value* Next() {
    current_ = nullptr;  // In case of an exception.
    return current_ = static_cast<Value*>(static_cast<Derived*>(this)->Pull());
  }

  // At the current value if there is one, as after a `break`.
  iterator begin() {
    if (!current_) Next();
    return iterator(this);
  }
  std::default_sentinel_t end() const noexcept { return {}; }

 protected:
  PullRange() = default;
  PullRange(PullRange&& other) noexcept
      : current_(std::exchange(other.current_, nullptr)) {}
  PullRange& operator=(PullRange&& other) noexcept {
    current_ = std::exchange(other.current_, nullptr);
    return *this;
  }

 private:
  Value* current_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_PULL_RANGE_H_
