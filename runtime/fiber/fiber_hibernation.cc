// The pages of a fiber's stack: moving them to the heap, with those of the
// fibers nested in it, and measuring them.

#include "runtime/fiber/fiber_hibernation.h"

#include <cstddef>
#include <system_error>

#include "runtime/stack/pages.h"
#include "weft/arch/attributes.h"
#include "weft/fiber.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {
namespace {

std::error_code HibernateAt(FiberRecord& fiber, void* frame) {
  return HibernateStack(StackOf(fiber),
                        static_cast<std::byte*>(frame) - kLiveBytesBelowFrame);
}

}  // namespace

std::error_code Hibernate(FiberRecord& fiber) noexcept {
  if (fiber.progress == Progress::kDone || fiber.hibernation) return {};
  void* frame = WEFT_ATOMIC_EXCHANGE(&fiber.frame, nullptr, ACQUIRE);
  if (!frame) DieAbout(fiber, "was told to hibernate while it is running");

  // Each fiber that waits for a nested one stopped at that one's resumer frame.
  void* own_frame = frame;
  for (auto* inner = fiber.innermost; inner != &fiber; inner = inner->parent) {
    own_frame = inner->resumer.frame;
  }
  if (const std::error_code error = HibernateAt(fiber, own_frame)) {
    WEFT_ATOMIC_STORE(&fiber.frame, frame, RELEASE);
    return error;
  }
  own_frame = frame;
  for (auto* inner = fiber.innermost; inner != &fiber; inner = inner->parent) {
    HibernateAt(*inner, own_frame);  // One that cannot stays as it is.
    own_frame = inner->resumer.frame;
  }
  WEFT_ATOMIC_STORE(&fiber.hibernation, frame, RELEASE);
  return {};
}

std::size_t HighWater(FiberRecord& fiber) noexcept {
  return HighWater(StackOf(fiber));
}

void* Wake(FiberRecord& fiber, std::error_code& error) noexcept {
  void* frame = WEFT_ATOMIC_EXCHANGE(&fiber.hibernation, nullptr, ACQUIRE);
  if (!frame) return nullptr;
  for (FiberRecord* inner = fiber.innermost;; inner = inner->parent) {
    error = WakeStack(StackOf(*inner));
    if (error) {
      WEFT_ATOMIC_STORE(&fiber.hibernation, frame, RELEASE);
      return nullptr;
    }
    if (inner == &fiber) return frame;
  }
}

}  // namespace weft::internal
