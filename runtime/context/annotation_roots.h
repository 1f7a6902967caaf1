// Shows LeakSanitizer the contexts that it would miss: it scans only the stack
// that each thread is on.

#ifndef WEFT_RUNTIME_CONTEXT_ANNOTATION_ROOTS_H_
#define WEFT_RUNTIME_CONTEXT_ANNOTATION_ROOTS_H_

#include <cstddef>

namespace weft::internal {

class LeakRoots {
 public:
  // Covers [begin, end) of a stack and, if that is the caller's, the frames
  // which AddressSanitizer has moved from there to its fake stack.
  void Cover(const std::byte* begin, const std::byte* end,
             bool is_callers) noexcept;
  void Clear() noexcept;

 private:
  struct Region {
    const std::byte* begin = nullptr;
    const std::byte* end = nullptr;
  };

  static Region FakeFramesOf(Region stack) noexcept;
  static void Replace(Region& region, Region next) noexcept;

  Region real_;
  Region fake_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_CONTEXT_ANNOTATION_ROOTS_H_
