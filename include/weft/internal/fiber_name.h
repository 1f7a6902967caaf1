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
  FiberName() noexcept {
    bytes_[0] = '\0';
    bytes_[kMostInPlace] = kMostInPlace;
  }
  FiberName(const FiberName&) = delete;
  FiberName& operator=(const FiberName&) = delete;
  ~FiberName() {
    if (IsOnHeap()) delete[] OnHeap().text;
  }

  // Call at most once. False if memory ran out.
  bool Set(std::string_view name) noexcept {
    char* text = bytes_;
    if (name.size() <= kMostInPlace) {
      bytes_[kMostInPlace] = static_cast<char>(kMostInPlace - name.size());
    } else {
      text = new (std::nothrow) char[name.size() + 1];
      if (!text) return false;
      ::new (bytes_) HeapText{text, name.size()};
      bytes_[kMostInPlace] = kOnHeap;
    }
    text[name.copy(text, name.size())] = '\0';
    return true;
  }

  // Followed by a NUL.
  std::string_view view() const noexcept {
    if (IsOnHeap()) return {OnHeap().text, OnHeap().size};
    return {bytes_,
            kMostInPlace - static_cast<std::size_t>(bytes_[kMostInPlace])};
  }

 private:
  friend struct FiberNameLayout;

  struct HeapText {
    char* text;
    std::size_t size;
  };

  static constexpr std::size_t kMostInPlace = 3 * sizeof(void*) - 1;
  static constexpr char kOnHeap = kMostInPlace + 1;

  bool IsOnHeap() const noexcept { return bytes_[kMostInPlace] == kOnHeap; }
  const HeapText& OnHeap() const noexcept {
    return *std::launder(reinterpret_cast<const HeapText*>(bytes_));
  }

  // The text or a HeapText. The last byte is kOnHeap, or else the room that is
  // left, which for the longest text is also its NUL.
  alignas(HeapText) char bytes_[kMostInPlace + 1];
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FIBER_NAME_H_
