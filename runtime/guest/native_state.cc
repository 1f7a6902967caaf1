// SaveState and LoadState for native execution. A suspended fiber's registers
// are in its context, which the host saves, so a state needs only the frame.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>
#include <vector>

#include "runtime/guest/description.h"
#include "runtime/guest/host_calls.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "runtime/guest/state_format.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/guest_state.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"

namespace weft::guest {
namespace internal {
namespace {

// Frames hold addresses of this process's code. The clock tells it from another
// that was loaded at the same addresses. A child of fork keeps the number once
// it is drawn, and rightly so.
Origin ThisProcess() {
  static constinit std::atomic<std::uint64_t> number = 0;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const std::uint64_t drawn =
      std::chrono::nanoseconds(now).count() ^ ToAddress(&number) << 16;
  std::uint64_t none = 0;
  number.compare_exchange_strong(none, drawn);
  return {StateKind::kNative, number};
}

StateError SaveFrame(const Record& fiber, Resume state,
                     Continuation& continuation) {
  if (!IsSuspended(state)) return StateError::kInUse;
  if (IsInHostCall(fiber)) return StateError::kInHostCall;
  // A WebAssembly engine's continuation can be resumed only once.
  if (fiber.holds_host_state || arch::kHasContinuations) {
    return StateError::kHostState;
  }
  continuation.out = fiber.out;
  continuation.registers[0] = static_cast<std::uintptr_t>(state);
  return kNoError;
}

StateError Save(std::vector<std::byte>& bytes) noexcept {
  const std::size_t size = StateSize(native_library, StateKind::kNative);
  if (!weft::internal::CallCatching([&] { bytes.resize(size); }, [] {})) {
    return StateError::kMemory;
  }
  return WriteState(native_library, ThisProcess(), SaveFrame, bytes);
}

Resume FrameIn(const SavedFiber& fiber) {
  return static_cast<Resume>(fiber.continuation.registers[0]);
}

StateError Load(std::span<const std::byte> bytes) {
  StateError error = CheckState(bytes, ThisProcess());
  if (error != kNoError) return error;
  const std::size_t count = CountSavedFibers(bytes);
  for (std::size_t i = 0; i < count; ++i) {
    const SavedFiber fiber = ReadSavedFiber(bytes, i);
    if (IsSuspended(fiber.state) && FrameIn(fiber) <= Resume::kSuspended) {
      return StateError::kDamaged;
    }
  }
  native_library.fibers.ForEach([&](const Record& record, Address /*address*/) {
    if (StateOf(record) == Resume::kRunning) error = StateError::kInUse;
  });
  if (error != kNoError) return error;
  error = ClearForLoading(native_library, bytes, [](Record& record) {
    AnnotateClaim(record);
    NativeHost::DropFrames(record);
  });
  for (std::size_t i = 0; error == kNoError && i < count; ++i) {
    const SavedFiber fiber = ReadSavedFiber(bytes, i);
    LoadFiber(native_library, fiber, FrameIn(fiber));
  }
  return error;
}

std::error_code ToErrorCode(StateError error) {
  return error == kNoError ? std::error_code() : error;
}

}  // namespace
}  // namespace internal

std::vector<std::byte> SaveState(std::error_code& error) noexcept {
  std::vector<std::byte> bytes;
  error = internal::ToErrorCode(internal::Save(bytes));
  if (error) bytes = {};
  return bytes;
}

std::vector<std::byte> SaveState() {
  std::error_code error;
  std::vector<std::byte> bytes = SaveState(error);
  if (error) weft::internal::Raise(error, "weft::guest::SaveState");
  return bytes;
}

void LoadState(std::span<const std::byte> state,
               std::error_code& error) noexcept {
  error = internal::ToErrorCode(internal::Load(state));
}

void LoadState(std::span<const std::byte> state) {
  std::error_code error;
  LoadState(state, error);
  if (error) weft::internal::Raise(error, "weft::guest::LoadState");
}

}  // namespace weft::guest
