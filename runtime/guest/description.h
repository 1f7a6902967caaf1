// What a guest says about a fiber in Initialize, and gets back from GetInfo.

#ifndef WEFT_RUNTIME_GUEST_DESCRIPTION_H_
#define WEFT_RUNTIME_GUEST_DESCRIPTION_H_

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

// An address in the guest's memory. Natively it is a pointer's value.
using Address = std::uint64_t;

// The bytes of a name, padded with zeros. They are kept as words so that they
// can be copied with a few atomic loads.
using Name = std::array<std::uint64_t, (SCE_FIBER_MAX_NAME_LENGTH + 1) / 8>;

// Cuts the text whose bytes `byte_at` gives to a name. It reads nothing past
// the text's end, where the guest's memory may end too.
template <typename ByteAt>
WEFT_ALWAYS_INLINE Name PackName(ByteAt byte_at) {
  Name name = {};
  WEFT_UNROLL(31)
  for (std::size_t i = 0; i < SCE_FIBER_MAX_NAME_LENGTH; ++i) {
    const std::uint64_t byte = byte_at(i);
    if (byte == 0) break;
    const std::size_t place =
        std::endian::native == std::endian::little ? i % 8 : 7 - i % 8;
    name[i / 8] |= byte << (8 * place);
  }
  return name;
}

// The bits of Description::flags.
inline constexpr std::uint64_t kWatched = 1;  // GetInfo gives a margin.
inline constexpr std::uint64_t kSetsFpState = 2;
inline constexpr std::uint64_t kAllFlags = kWatched | kSetsFpState;

struct Description {
  Address entry;
  std::uint64_t argument;
  Address context;  // 0 for a context-less fiber.
  std::uint64_t context_size;
  std::uint64_t flags;
  Name name;
};

// A Description that one thread may read while another writes it. The reader
// must then notice by other means, as RecordTable::Describe does. Every store
// is a release and every load an acquire, so that a reader who sees a new word
// also sees what announced the change.
class DescriptionSlot {
 public:
  Address entry() const { return Get(entry_); }
  std::uint64_t argument() const { return Get(argument_); }
  Address context() const { return Get(context_); }
  std::uint64_t context_size() const { return Get(size_) & ~kAllFlags; }
  std::uint64_t flags() const { return Get(size_) & kAllFlags; }
  WEFT_ALWAYS_INLINE Name name() const {
    return {Get(name_[0]), Get(name_[1]), Get(name_[2]), Get(name_[3])};
  }

  WEFT_ALWAYS_INLINE Description Load() const {
    const Address start = context();
    return {entry(), argument(), start, start ? context_size() : 0,
            flags(), name()};
  }

  WEFT_ALWAYS_INLINE void Store(const Description& description) {
    Set(entry_, description.entry);
    Set(argument_, description.argument);
    Set(size_, description.context_size | description.flags);
    Set(context_, description.context);
    WEFT_UNROLL(4)
    for (std::size_t i = 0; i < description.name.size(); ++i) {
      Set(name_[i], description.name[i]);
    }
  }

  // The address comes last and Load reads it first, so a reader sees either no
  // context or all of the new one.
  void Attach(Address start, std::uint64_t size) {
    Set(size_, size | flags());
    Set(context_, start);
  }

 private:
  friend struct DebugLayout;
  using Word = std::atomic<std::uint64_t>;

  static std::uint64_t Get(const Word& word) {
    return word.load(std::memory_order_acquire);
  }
  static void Set(Word& word, std::uint64_t value) {
    word.store(value, std::memory_order_release);
  }

  Word entry_;
  Word argument_;
  Word context_;
  Word size_;  // A multiple of 16, which leaves its low bits for the flags.
  Word name_[std::tuple_size_v<Name>];
};

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_DESCRIPTION_H_
