// The `Host` of rules.h for one call of a Machine. Guest memory is reached
// through the host's functions, is little-endian, and may be missing.

#ifndef WEFT_RUNTIME_GUEST_MACHINE_HOST_H_
#define WEFT_RUNTIME_GUEST_MACHINE_HOST_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/guest/context_memory.h"
#include "runtime/guest/description.h"
#include "runtime/guest/little_endian.h"
#include "runtime/guest/machine.h"
#include "runtime/guest/record.h"
#include "runtime/guest/rules.h"
#include "weft/sce_machine.h"

namespace weft::guest::internal {

// After its first fault it touches no more memory, and loads give zero.
class MachineHost {
 public:
  static constexpr ContextLimits kContextLimits = {};
  static constexpr std::uint64_t kInfoBytes = 128;
  // What the start of a fiber writes at the top of its stack.
  static constexpr std::uint64_t kEntryFrameWords = 3;

  explicit MachineHost(const WeftSceMachine& machine)
      : memory_(machine.memory), state_(*machine.state) {}

  Library& library() const { return state_.library; }
  RecordTable& threads() const { return state_.threads; }
  bool faulted() const { return faulted_; }
  Address bad_address() const { return bad_address_; }

  std::uint64_t Load(Address address) { return LoadAs<std::uint64_t>(address); }
  std::uint32_t Load32(Address address) {
    return LoadAs<std::uint32_t>(address);
  }
  void Store(Address address, std::uint64_t word) { StoreAs(address, word); }
  void Store32(Address address, std::uint32_t word) { StoreAs(address, word); }

  void Fill(Address address, std::uint64_t count, std::uint64_t word);
  std::uint64_t CountEqual(Address address, std::uint64_t most,
                           std::uint64_t word);
  Name LoadName(Address address);
  void StoreInfo(Address address, const Description& description,
                 std::uint64_t margin);

  void Probe(Address context, std::uint64_t size, std::uint64_t flags);
  static void AdoptContext(Address /*context*/, std::uint64_t /*size*/) {}
  static void DropFrames(Record& /*record*/) {}

 private:
  // The smallest page of an x86-64 guest.
  static constexpr std::size_t kPageBytes = 4096;

  // One access for each page, so that a fault names the page that is missing.
  template <typename Byte, typename Access>
  bool AccessByPage(Address address, Byte* bytes, std::size_t size,
                    Access access) {
    while (size > 0 && !faulted_) {
      const std::size_t part = std::min(
          size, kPageBytes - static_cast<std::size_t>(address % kPageBytes));
      if (!access(memory_.host, address, bytes, part)) [[unlikely]] {
        faulted_ = true;
        bad_address_ = address;
      }
      address += part;
      bytes += part;
      size -= part;
    }
    return !faulted_;
  }
  bool Read(Address address, void* bytes, std::size_t size) {
    return AccessByPage(address, static_cast<std::byte*>(bytes), size,
                        memory_.read);
  }
  void Write(Address address, const void* bytes, std::size_t size) {
    AccessByPage(address, static_cast<const std::byte*>(bytes), size,
                 memory_.write);
  }
  // Writes `count` words back unchanged.
  void Rewrite(Address address, std::uint64_t count);

  template <typename Word>
  Word LoadAs(Address address) {
    Word word = 0;
    return Read(address, &word, sizeof word) ? LittleEndian(word) : 0;
  }
  template <typename Word>
  void StoreAs(Address address, Word word) {
    word = LittleEndian(word);
    Write(address, &word, sizeof word);
  }

  const WeftSceMemory& memory_;
  MachineState& state_;
  bool faulted_ = false;
  Address bad_address_ = 0;
};

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_MACHINE_HOST_H_
