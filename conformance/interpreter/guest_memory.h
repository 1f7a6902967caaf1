// The memory that a script's guest owns: objects, contexts and an option block.

#ifndef WEFT_CONFORMANCE_INTERPRETER_GUEST_MEMORY_H_
#define WEFT_CONFORMANCE_INTERPRETER_GUEST_MEMORY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "conformance/script/script.h"
#include "weft/sce_fiber.h"

namespace weft::conformance {

// A guest structure that can be passed null or misaligned, and starts as junk.
template <typename T>
class Block {
 public:
  static constexpr uint8_t kJunk = 0xaa;

  Block() { bytes_.fill(kJunk); }

  T* Pointer(const Value& how) {
    if (how.is(Word::kNull)) return nullptr;
    return reinterpret_cast<T*>(&bytes_[how.is(Word::kMisaligned) ? 4 : 0]);
  }
  std::span<uint8_t> bytes() { return {bytes_.data(), sizeof(T)}; }

 private:
  alignas(8) std::array<uint8_t, sizeof(T) + 8> bytes_;
};

// Objects and contexts start as zeros, and have the least alignment allowed.
class GuestMemory {
 public:
  explicit GuestMemory(const Script& script);

  // `address` is null, or an actor with any skew.
  SceFiber* Object(const Value& address) const;
  std::byte* Context(const Value& address) const;
  Block<SceFiberOptParam>& option() { return option_; }

  // Copies the objects and contexts, and puts the copy back.
  void Save();
  void Load();

  // The reverse: an actor, null or unknown.
  Value NameObject(const void* address) const;
  Value NameContext(const void* address) const;
  // The actor whose context holds `address`, or none.
  Value NameStack(const void* address) const;

 private:
  struct Owned {
    std::byte* object = nullptr;
    std::vector<std::byte> storage;
    std::span<std::byte> context;
    std::vector<std::byte> saved_object;
    std::vector<std::byte> saved_context;
  };

  template <typename Predicate>
  Value Name(Predicate matches, Word otherwise) const;

  std::vector<Owned> actors_;
  Block<SceFiberOptParam> option_;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_GUEST_MEMORY_H_
