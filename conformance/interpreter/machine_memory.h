// The memory of a script's guest in a Machine: little-endian, and at addresses
// that no 32-bit host could point at.

#ifndef WEFT_CONFORMANCE_INTERPRETER_MACHINE_MEMORY_H_
#define WEFT_CONFORMANCE_INTERPRETER_MACHINE_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "conformance/script/script.h"

namespace weft::conformance {

// Each actor has a region of its own, with unmapped memory between them. A
// fiber's holds its object and its context, and a thread's its stack as well.
class MachineMemory {
 public:
  // In the region of main, for the calls that take such a thing.
  static constexpr uint64_t kName = 0x7f0000000200;
  static constexpr uint64_t kOption = kName + 0x100;
  static constexpr uint64_t kInfo = kOption + 0x100;
  static constexpr size_t kBlockBytes = 128;  // Of the latter two.
  static constexpr std::byte kJunk{0xaa};

  explicit MachineMemory(const Script& script);

  bool Read(uint64_t address, std::span<std::byte> bytes);
  bool Write(uint64_t address, std::span<const std::byte> bytes);

  // These are for memory that is there.
  std::span<std::byte> At(uint64_t address, size_t size);
  uint64_t Get(uint64_t address);
  void Set(uint64_t address, uint64_t word);

  // `address` is null, or an actor with any skew.
  static uint64_t Object(const Value& address);
  static uint64_t Context(const Value& address);
  uint64_t StackTop(ActorId thread) const;

  // The reverse: an actor, null or unknown.
  Value NameObject(uint64_t address) const;
  Value NameContext(uint64_t address) const;
  // The fiber whose context holds `address`, or none.
  Value NameStack(uint64_t address) const;

  // Copies the regions of fibers, and puts the copy back.
  void Save() { saved_ = regions_; }
  void Load();

 private:
  Value NameIfAt(uint64_t address, uint64_t (*address_of)(const Value&)) const;

  const Script& script_;
  std::vector<std::vector<std::byte>> regions_;
  std::vector<std::vector<std::byte>> saved_;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_MACHINE_MEMORY_H_
