// Saved states as bytes. docs/save-states.md defines the format.

#ifndef WEFT_RUNTIME_GUEST_STATE_FORMAT_H_
#define WEFT_RUNTIME_GUEST_STATE_FORMAT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/guest/description.h"
#include "runtime/guest/record.h"
#include "runtime/guest/rules.h"
#include "weft/guest_state.h"

namespace weft::guest::internal {

// What a function that gives a StateError gives on success.
inline constexpr StateError kNoError = {};

// A static text, for any number.
const char* MessageOf(StateError error);

enum class StateKind : std::uint64_t { kNative = 1, kMachine = 2 };

// Who wrote a state, and so who can load it.
struct Origin {
  StateKind kind;
  std::uint64_t process = 0;  // For a native state.
};

// Where a fiber continues. Natively only the first word of `registers` is
// saved, and is its frame.
struct Continuation {
  Address out;
  std::array<std::uint64_t, 9> registers;
  std::uint64_t thread;  // That runs it, in a Machine.
};

struct SavedFiber {
  Address address;
  Resume state;  // kSuspended stands for any frame.
  bool overflow_reported;
  std::uint32_t age;  // As RecordTable::AgeOf.
  Description description;
  Address stamp;
  Continuation continuation;
};

// The size of the state of `library` as it is now.
std::size_t StateSize(const Library& library, StateKind kind);

// Fills in the continuation of a fiber that is running or suspended, or says
// why it cannot be saved.
using SaveContinuation = StateError (*)(const Record& fiber, Resume state,
                                        Continuation& continuation);

// `bytes` must have the size that StateSize gives.
StateError WriteState(const Library& library, Origin origin,
                      SaveContinuation save, std::span<std::byte> bytes);

// Checks all of `bytes` that can be checked without a host.
StateError CheckState(std::span<const std::byte> bytes, Origin origin);

// The rest is for bytes that have passed CheckState.

std::size_t CountSavedFibers(std::span<const std::byte> bytes);
SavedFiber ReadSavedFiber(std::span<const std::byte> bytes, std::size_t index);

// Empties `library` and makes room for the fibers of `bytes`, calling `drop` on
// each old one. A failure changes nothing.
StateError ClearForLoading(Library& library, std::span<const std::byte> bytes,
                           void (*drop)(Record&));

// Adds one of them. A suspended fiber gets the state `frame`. Null only if
// another thread is using the library, against the rules.
Record* LoadFiber(Library& library, const SavedFiber& fiber, Resume frame);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_STATE_FORMAT_H_
