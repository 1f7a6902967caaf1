// A fiber's name. It is longer in place than a std::string, so that usual names
// cost no allocation, and it reports a failed allocation without throwing.

#ifndef WEFT_INTERNAL_FIBER_NAME_H_
#define WEFT_INTERNAL_FIBER_NAME_H_

#include <cstddef>
#include <new>
#include <string_view>

namespace weft::internal {

class FiberName {
 public:
  FiberName() noexcept { in_place_[0] = '\0'; }
  FiberName(const FiberName&) = delete;
  FiberName& operator=(const FiberName&) = delete;
  ~FiberName() {
    if (OnHeap()) delete[] on_heap_;
  }

  // Call at most once. False if memory ran out.
  bool Set(std::string_view name) noexcept {
    char* text = in_place_;
    if (name.size() >= sizeof in_place_) {
      text = new (std::nothrow) char[name.size() + 1];
      if (!text) return false;
      on_heap_ = text;
    }
    size_ = name.copy(text, name.size());
    text[size_] = '\0';
    return true;
  }

  // Followed by a NUL.
  std::string_view view() const noexcept {
    return {OnHeap() ? on_heap_ : in_place_, size_};
  }

 private:
  friend struct FiberNameLayout;

  bool OnHeap() const noexcept { return size_ >= sizeof in_place_; }

  std::size_t size_ = 0;
  union {
    char in_place_[3 * sizeof(void*)];
    char* on_heap_;
  };
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FIBER_NAME_H_
