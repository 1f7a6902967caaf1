#include "conformance/interpreter/guest_memory.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "conformance/script/script.h"
#include "weft/sce_fiber.h"

namespace weft::conformance {
namespace {

// Never freed: a library remembers an address after Finalize, and the next
// script in this process must find its objects unknown.
std::byte* NewObject() {
  struct alignas(16) Slot {
    std::byte bytes[sizeof(SceFiber) + 16];
  };
  static auto& slots = *new std::deque<Slot>;
  return slots.emplace_back().bytes + 8;
}

}  // namespace

GuestMemory::GuestMemory(const Script& script) {
  for (size_t size : LargestContexts(script)) {
    Owned& owned = actors_.emplace_back();
    owned.object = NewObject();
    // A script that wrongly expects a refusal starts the interpreter on a small
    // context, so it needs room below. The rest is to align, and to misalign.
    owned.storage.resize(kMinRunningContextSize + size + 64);
    std::byte* lowest = owned.storage.data() + kMinRunningContextSize;
    const auto start = reinterpret_cast<uintptr_t>(lowest);
    owned.context = {lowest + (16 - start) % 32, size};
  }
}

SceFiber* GuestMemory::Object(const Value& address) const {
  if (address.actor() == kNoActor) return nullptr;
  return reinterpret_cast<SceFiber*>(actors_[address.actor()].object +
                                     address.skew);
}

std::byte* GuestMemory::Context(const Value& address) const {
  if (address.actor() == kNoActor) return nullptr;
  return actors_[address.actor()].context.data() + address.skew;
}

void GuestMemory::Save() {
  for (Owned& owned : actors_) {
    owned.saved_object.assign(owned.object, owned.object + sizeof(SceFiber));
    owned.saved_context.assign(owned.context.begin(), owned.context.end());
  }
}

void GuestMemory::Load() {
  for (const Owned& owned : actors_) {
    std::ranges::copy(owned.saved_object, owned.object);
    std::ranges::copy(owned.saved_context, owned.context.begin());
  }
}

template <typename Predicate>
Value GuestMemory::Name(Predicate matches, Word otherwise) const {
  const auto owner = std::find_if(actors_.begin(), actors_.end(), matches);
  if (owner == actors_.end()) return Value::Of(otherwise);
  return Value::Of(static_cast<ActorId>(owner - actors_.begin()));
}

Value GuestMemory::NameObject(const void* address) const {
  return Name([=](const Owned& owned) { return owned.object == address; },
              address ? Word::kUnknown : Word::kNull);
}

Value GuestMemory::NameContext(const void* address) const {
  return Name(
      [=](const Owned& owned) { return owned.context.data() == address; },
      address ? Word::kUnknown : Word::kNull);
}

Value GuestMemory::NameStack(const void* address) const {
  return Name(
      [=](const Owned& owned) {
        return reinterpret_cast<uintptr_t>(address) -
                   reinterpret_cast<uintptr_t>(owned.context.data()) <
               owned.context.size();
      },
      Word::kNone);
}

}  // namespace weft::conformance
