#include "conformance/interpreter/machine_memory.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "conformance/script/script.h"

namespace weft::conformance {
namespace {

constexpr uint64_t kFirstRegion = 0x7f0000000000;
constexpr uint64_t kRegionSpacing = uint64_t{1} << 32;
// Both have the least alignment allowed.
constexpr uint64_t kObjectOffset = 8;
constexpr uint64_t kContextOffset = 0x610;
constexpr size_t kThreadStackBytes = 16 << 10;

uint64_t RegionOf(ActorId actor) {
  return kFirstRegion + kRegionSpacing * static_cast<uint64_t>(actor);
}

uint64_t IndexAt(uint64_t address) {
  return (address - kFirstRegion) / kRegionSpacing;
}

}  // namespace

MachineMemory::MachineMemory(const Script& script) : script_(script) {
  const std::vector<size_t> sizes = LargestContexts(script);
  for (size_t id = 0; id < sizes.size(); ++id) {
    const size_t stack = script.actors[id].is_thread ? kThreadStackBytes : 0;
    regions_.emplace_back((kContextOffset + sizes[id] + 15) / 16 * 16 + stack);
  }
  std::ranges::fill(At(kOption, kBlockBytes + 8), kJunk);
}

std::span<std::byte> MachineMemory::At(uint64_t address, size_t size) {
  const uint64_t offset = address % kRegionSpacing;
  if (IndexAt(address) >= regions_.size()) return {};
  const std::span region(regions_[static_cast<size_t>(IndexAt(address))]);
  if (offset + size > region.size()) return {};
  return region.subspan(static_cast<size_t>(offset), size);
}

bool MachineMemory::Read(uint64_t address, std::span<std::byte> bytes) {
  const std::span<std::byte> found = At(address, bytes.size());
  std::ranges::copy(found, bytes.begin());
  return !found.empty();
}

bool MachineMemory::Write(uint64_t address, std::span<const std::byte> bytes) {
  const std::span<std::byte> found = At(address, bytes.size());
  std::ranges::copy(bytes.first(found.size()), found.begin());
  return !found.empty();
}

uint64_t MachineMemory::Get(uint64_t address) {
  uint64_t word = 0;
  for (int shift = 0; const std::byte byte : At(address, 8)) {
    word |= static_cast<uint64_t>(byte) << shift;
    shift += 8;
  }
  return word;
}

void MachineMemory::Set(uint64_t address, uint64_t word) {
  for (std::byte& byte : At(address, 8)) {
    byte = static_cast<std::byte>(word);
    word >>= 8;
  }
}

uint64_t MachineMemory::Object(const Value& address) {
  if (address.actor() == kNoActor) return 0;
  return RegionOf(address.actor()) + kObjectOffset + address.skew;
}

uint64_t MachineMemory::Context(const Value& address) {
  if (address.actor() == kNoActor) return 0;
  return RegionOf(address.actor()) + kContextOffset + address.skew;
}

uint64_t MachineMemory::StackTop(ActorId thread) const {
  return RegionOf(thread) + regions_[thread].size();
}

Value MachineMemory::NameIfAt(uint64_t address,
                              uint64_t (*address_of)(const Value&)) const {
  if (address == 0) return Value::Of(Word::kNull);
  const Value actor = Value::Of(static_cast<ActorId>(IndexAt(address)));
  return IndexAt(address) < regions_.size() && address_of(actor) == address
             ? actor
             : Value::Of(Word::kUnknown);
}

Value MachineMemory::NameObject(uint64_t address) const {
  return NameIfAt(address, Object);
}

Value MachineMemory::NameContext(uint64_t address) const {
  return NameIfAt(address, Context);
}

Value MachineMemory::NameStack(uint64_t address) const {
  const auto actor = static_cast<ActorId>(IndexAt(address));
  if (IndexAt(address) >= regions_.size()) return Value::Of(Word::kUnknown);
  return script_.actors[actor].is_thread ? Value::Of(Word::kNone)
                                         : Value::Of(actor);
}

void MachineMemory::Load() {
  for (size_t id = 0; id < regions_.size(); ++id) {
    if (!script_.actors[id].is_thread) regions_[id] = saved_[id];
  }
}

}  // namespace weft::conformance
