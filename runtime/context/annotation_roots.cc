#include "runtime/context/annotation_roots.h"

#include <cstddef>
#include <cstdint>

#include "runtime/base/sanitizers.h"

namespace weft::internal {

// One region spans them all. The dead frames in between are poisoned, and the
// leak check skips poisoned words.
WEFT_UNSANITIZED LeakRoots::Region LeakRoots::FakeFramesOf(
    Region stack) noexcept {
  void* const fake_stack =
      asan::CurrentFakeStack ? asan::CurrentFakeStack() : nullptr;
  if (!fake_stack) return {};
  Region hull;
  const auto end = reinterpret_cast<std::uintptr_t>(stack.end);
  for (auto at = reinterpret_cast<std::uintptr_t>(stack.begin);
       at + sizeof(void*) <= end; at += sizeof(void*)) {
    void* const word = *reinterpret_cast<void* const volatile*>(at);
    void* first = nullptr;
    void* last = nullptr;
    if (!word || !asan::FindFakeFrame(fake_stack, word, &first, &last)) {
      continue;
    }
    if (!hull.begin || first < hull.begin) {
      hull.begin = static_cast<std::byte*>(first);
    }
    if (!hull.end || last > hull.end) hull.end = static_cast<std::byte*>(last);
  }
  return hull;
}

WEFT_UNSANITIZED void LeakRoots::Replace(Region& region, Region next) noexcept {
  if (next.begin != next.end) lsan::AddRoots(next.begin, next.end - next.begin);
  if (region.begin != region.end) {
    lsan::RemoveRoots(region.begin, region.end - region.begin);
  }
  region = next;
}

WEFT_UNSANITIZED void LeakRoots::Cover(const std::byte* begin,
                                       const std::byte* end,
                                       bool is_callers) noexcept {
  if (!lsan::AddRoots) return;
  Replace(real_, {begin, end});
  Replace(fake_, is_callers ? FakeFramesOf(real_) : Region());
}

WEFT_UNSANITIZED void LeakRoots::Clear() noexcept {
  Cover(nullptr, nullptr, false);
}

}  // namespace weft::internal
