// The words that Weft keeps in a context, the guest's memory for a fiber's
// stack:
//
//   top     watermark, until the fiber starts
//           stamp, in the first frame of a fiber that has started
//           ...the fiber's frames, growing down...
//           watermark in every word, if the fiber is watched
//   lowest  signature
//
// An overflow destroys the signature, and spares the top. A guest that wipes or
// reuses the memory destroys the top too, which tells the two apart.
//
// `Host` is as in rules.h.

#ifndef WEFT_RUNTIME_GUEST_CONTEXT_MEMORY_H_
#define WEFT_RUNTIME_GUEST_CONTEXT_MEMORY_H_

#include <cstdint>

#include "runtime/guest/description.h"
#include "runtime/guest/record.h"
#include "weft/arch/attributes.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

inline constexpr std::uint64_t kSignature = 0x7149f2ca7149f2ca;
inline constexpr std::uint64_t kWatermark = 0xdeadbeefdeadbeef;
inline constexpr std::uint64_t kWordBytes = 8;

// Differs between fibers, and from any pointer or plain fill.
WEFT_ALWAYS_INLINE std::uint64_t StampOf(Address fiber) { return ~fiber; }

// What a host can run on. The guest's own rules come first.
struct ContextLimits {
  std::uint64_t least_size = 0;
  Address last_address = UINT64_MAX;
};

// Null with size 0 passes.
WEFT_ALWAYS_INLINE std::int32_t CheckContextSize(Address context,
                                                 std::uint64_t size,
                                                 ContextLimits limits) {
  if (size == 0) return context ? SCE_FIBER_ERROR_INVALID : SCE_OK;
  if (size < SCE_FIBER_CONTEXT_MINIMUM_SIZE) return SCE_FIBER_ERROR_RANGE;
  if (size % SCE_FIBER_CONTEXT_ALIGNMENT != 0 || !context) {
    return SCE_FIBER_ERROR_INVALID;
  }
  return size < limits.least_size || size > limits.last_address - context
             ? SCE_FIBER_ERROR_RANGE
             : SCE_OK;
}

template <typename Host>
WEFT_ALWAYS_INLINE void PrepareContext(Host& host, Address context,
                                       std::uint64_t size,
                                       std::uint64_t flags) {
  host.AdoptContext(context, size);
  host.Store(context, kSignature);
  host.Store(context + size - kWordBytes, kWatermark);
  if (flags & kWatched) {
    host.Fill(context + kWordBytes, size / kWordBytes - 1, kWatermark);
  }
}

// For a running fiber that has a context.
template <typename Host>
WEFT_ALWAYS_INLINE bool HasSignature(Host& host, const Record& fiber) {
  return host.Load(fiber.context) == kSignature;
}

// For a claimed fiber that was suspended.
template <typename Host>
WEFT_ALWAYS_INLINE bool HasStamp(Host& host, const Record& fiber) {
  return host.Load(fiber.stamp) ==
         StampOf(fiber.address.load(std::memory_order_relaxed));
}

// For a fiber that was claimed in the state `resume`.
template <typename Host>
WEFT_ALWAYS_INLINE bool IsWiped(Host& host, const Record& fiber,
                                Resume resume) {
  if (IsSuspended(resume)) return !HasStamp(host, fiber);
  return fiber.context && !HasSignature(host, fiber) &&
         host.Load(fiber.context + SlotOf(fiber).context_size() - kWordBytes) !=
             kWatermark;
}

// SceFiberInfo::sizeContextMargin.
template <typename Host>
std::uint64_t Margin(Host& host, const Description& fiber) {
  if (!fiber.context || !(fiber.flags & kWatched)) return UINT64_MAX;
  if (host.CountEqual(fiber.context, 1, kSignature) == 0) return 0;
  return kWordBytes * host.CountEqual(fiber.context + kWordBytes,
                                      fiber.context_size / kWordBytes - 1,
                                      kWatermark);
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_CONTEXT_MEMORY_H_
