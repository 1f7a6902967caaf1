// The `Host` of rules.h for a guest that runs on this CPU, in this process.

#ifndef WEFT_RUNTIME_GUEST_NATIVE_HOST_H_
#define WEFT_RUNTIME_GUEST_NATIVE_HOST_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/guest/context_memory.h"
#include "runtime/guest/description.h"
#include "runtime/guest/record.h"
#include "runtime/guest/rules.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

using ::weft::internal::Annotation;

struct HostStack;

struct NativeDetails : Details {
  Annotation* annotation;  // Null unless a sanitizer or Valgrind is present.
  HostStack* host_calls;   // Those under way, the latest first.
};

WEFT_ALWAYS_INLINE NativeDetails& NativeDetailsOf(const Record& record) {
  return DetailsOf<NativeDetails>(record);
}

WEFT_ALWAYS_INLINE Address ToAddress(const volatile void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

template <typename T>
WEFT_ALWAYS_INLINE T* ToPointer(Address address) {
  return reinterpret_cast<T*>(static_cast<std::uintptr_t>(address));
}

WEFT_ALWAYS_INLINE SceFiberEntry ToEntry(Address address) {
  return reinterpret_cast<SceFiberEntry>(static_cast<std::uintptr_t>(address));
}

// For a switch that ends the claim as it leaves the fiber's stack.
WEFT_ALWAYS_INLINE void** FrameSlot(Record& record) {
  return reinterpret_cast<void**>(&record.frame);
}

// Empty for a context-less fiber.
WEFT_ALWAYS_INLINE std::span<std::byte> ContextOf(const Record& record) {
  const DescriptionSlot& slot = SlotOf(record);
  return {ToPointer<std::byte>(slot.context()),
          static_cast<std::size_t>(slot.context_size())};
}

WEFT_ALWAYS_INLINE bool Contains(std::span<const std::byte> memory,
                                 const volatile void* pointer) {
  return ToAddress(pointer) - ToAddress(memory.data()) < memory.size();
}

WEFT_LOCAL extern constinit Library native_library;

// Whether DropFrames has anything to free.
WEFT_ALWAYS_INLINE bool HasHostResources(const Record& record) {
  const NativeDetails& details = NativeDetailsOf(record);
  return details.annotation || details.host_calls;
}

struct NativeHost {
  // A portable back end keeps more on a stack than the least context holds.
  static constexpr ContextLimits kContextLimits = {
      arch::kPrimedBytes + kWordBytes, UINTPTR_MAX};
  static constexpr std::uint64_t kInfoBytes = sizeof(SceFiberInfo);

  static Library& library() { return native_library; }
  static constexpr bool faulted() { return false; }
  static void Probe(Address /*context*/, std::uint64_t /*size*/,
                    std::uint64_t /*flags*/) {}

  WEFT_ALWAYS_INLINE static std::uint64_t Load(Address address) {
    return *ToPointer<const AnyWord>(address);
  }
  WEFT_ALWAYS_INLINE static void Store(Address address, std::uint64_t word) {
    *ToPointer<AnyWord>(address) = word;
  }
  WEFT_ALWAYS_INLINE static std::uint32_t Load32(Address address) {
    return *ToPointer<const AnyHalfWord>(address);
  }
  WEFT_ALWAYS_INLINE static void Store32(Address address, std::uint32_t word) {
    *ToPointer<AnyHalfWord>(address) = word;
  }
  WEFT_ALWAYS_INLINE static Name LoadName(Address address) {
    return PackName([text = ToPointer<const unsigned char>(address)](
                        std::size_t index) { return text[index]; });
  }

  static void Fill(Address address, std::uint64_t count, std::uint64_t word);
  static std::uint64_t CountEqual(Address address, std::uint64_t most,
                                  std::uint64_t word);
  static void StoreInfo(Address address, const Description& description,
                        std::uint64_t margin);

  // Only tools need to know, and every switch is slow while one is present.
  WEFT_ALWAYS_INLINE static void AdoptContext(Address context,
                                              std::uint64_t size) {
    if (NeedsSlowPath(weft::internal::Thread())) TellTools(context, size);
  }

  // It does not touch the context, which the guest may have put to another use.
  WEFT_ALWAYS_INLINE static void DropFrames(Record& record) {
    if (HasHostResources(record)) [[unlikely]] {
      FreeHostResources(record);
    }
  }

 private:
  // Not memcpy, which may become a call, and so take a small context's room.
  using AnyWord WEFT_MAY_ALIAS = std::uint64_t;
  using AnyHalfWord WEFT_MAY_ALIAS = std::uint32_t;

  static void TellTools(Address context, std::uint64_t size);
  static void FreeHostResources(Record& record);
};

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_NATIVE_HOST_H_
