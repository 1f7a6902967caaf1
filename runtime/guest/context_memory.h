// The guest's memory that serves a fiber as its stack: the overflow signature
// in its lowest word, and the watermark above that.

#ifndef WEFT_RUNTIME_GUEST_CONTEXT_MEMORY_H_
#define WEFT_RUNTIME_GUEST_CONTEXT_MEMORY_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "runtime/guest/record.h"
#include "weft/arch/attributes.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

inline constexpr std::uint64_t kSignature = 0x7149f2ca7149f2ca;

// Null with size 0 passes.
std::int32_t CheckContextSize(const void* context, std::uint64_t size);

// Needs a claim and the lock of the books.
void SetContext(Record& record, void* context, std::uint64_t size);

WEFT_ALWAYS_INLINE std::byte* ContextOf(const Record& record) {
  return record.context.load(std::memory_order_relaxed);
}

WEFT_ALWAYS_INLINE bool HasSignature(const std::byte* context) {
  std::uint64_t word;
  std::memcpy(&word,
              std::assume_aligned<16>(static_cast<const std::byte*>(context)),
              sizeof word);
  return word == kSignature;
}

// SceFiberInfo::sizeContextMargin. Needs the lock of the books.
std::uint64_t Margin(const Record& record);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_CONTEXT_MEMORY_H_
