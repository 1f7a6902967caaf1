// A switch records nothing about stacks. Instead the caller's stack is looked
// up by its stack pointer, and each thread keeps its latest answer.

#include "weft/stack_bounds.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <system_error>

#include "runtime/base/process.h"
#include "runtime/fiber/stack_extension.h"
#include "runtime/fiber/thread_stack.h"
#include "runtime/stack/stack_index.h"
#include "weft/arch/arch.h"
#include "weft/internal/context_record.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/stack.h"

namespace weft::internal {
namespace {

static_assert(sizeof(ExtensionRecord) <= kClientDataBytes);

enum class StackKind {
  kUnmanaged,  // It may go away unnoticed, or is not known at all.
  kRecorded,
  kThread,
  kUpperLayer,  // Found through ThreadState::upper_stacks.
};

struct FoundStack {
  StackKind kind = StackKind::kUnmanaged;
  std::span<std::byte> bounds = {};
  StackRecord** extension = nullptr;  // Null if it cannot own one.
  StackRecord* record = nullptr;
};

struct ThreadExtension : os::ThreadExitHook {
  StackRecord* first;
};

WEFT_OPAQUE ThreadExtension& ThisThreadsExtension() {
  static constinit thread_local ThreadExtension extension = {};
  WEFT_SIDE_EFFECT();
  return extension;
}

void ReleaseThreadExtensionAtExit() {
  ThreadExtension& extension = ThisThreadsExtension();
  if (extension.run) return;
  extension.run = [](os::ThreadExitHook* hook) noexcept {
    hook->run = nullptr;
    ReleaseExtensions(static_cast<ThreadExtension*>(hook)->first);
  };
  if (!os::AtThreadExit(&extension)) extension.run = nullptr;
}

std::uintptr_t AddressOf(const std::byte* byte) {
  return reinterpret_cast<std::uintptr_t>(byte);
}

bool Holds(std::span<std::byte> bounds, std::uintptr_t position) {
  return position - AddressOf(bounds.data()) < bounds.size();
}

FoundStack Recorded(StackRecord& stack) {
  return {
      StackKind::kRecorded, {stack.limit, stack.top}, &stack.extension, &stack};
}

// Borrowed stacks and those of upper layers come first, as they may be local
// arrays on another stack.
WEFT_ALWAYS_INLINE FoundStack Find(const ThreadState& thread,
                                   std::uintptr_t stack_pointer,
                                   bool has_borrowed_stacks) {
  // The byte that is pushed next. The one at the stack pointer may already be
  // that of such an array.
  const std::uintptr_t position = stack_pointer - 1;
  StackRecord* const borrowed =
      has_borrowed_stacks ? FindRunningBorrowedStack(position) : nullptr;
  if (thread.upper_stacks) {
    const UpperStack upper =
        thread.upper_stacks->find(reinterpret_cast<void*>(position));
    if (!upper.bounds.empty() &&
        (!borrowed ||
         upper.bounds.size() < Recorded(*borrowed).bounds.size())) {
      return {StackKind::kUpperLayer, upper.bounds, upper.extension};
    }
  }
  if (borrowed) return Recorded(*borrowed);
  if (FiberRecord* fiber = RunningSlot();
      fiber && fiber->kind != FiberKind::kThread) {
    const FoundStack own = Recorded(StackOf(*fiber));
    if (Holds(own.bounds, position)) return own;
  }
  if (StackRecord* pooled = FindRunningPooledStack(position)) {
    return Recorded(*pooled);
  }
  const ThreadStack system = FindThreadStack();
  if (!Holds(system.usable, position)) return {};
  if (!system.lasts_as_long_as_thread) return {.bounds = system.usable};
  return {StackKind::kThread, system.usable, &ThisThreadsExtension().first};
}

// Finds the caller's stack, and keeps the answer for BoundsAt.
WEFT_ALWAYS_INLINE FoundStack FindAndKeep(std::uintptr_t stack_pointer) {
  ThreadState& thread = Thread();
  const std::uintptr_t version = stack_index_version;
  const bool has_borrowed_stacks = HasBorrowedStacks();
  const FoundStack stack = Find(thread, stack_pointer, has_borrowed_stacks);
  // An extension that was left behind is for the next HasRoom to notice.
  if ((stack.kind == StackKind::kRecorded ||
       stack.kind == StackKind::kThread) &&
      !*stack.extension) {
    LatestBounds& latest = thread.latest_bounds;
    latest.valid_bytes = 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    latest.limit = AddressOf(stack.bounds.data());
    latest.size = stack.bounds.size();
    latest.version = version;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    // A stack that is a local array lies in a live frame, so above the caller.
    latest.valid_bytes = has_borrowed_stacks || thread.upper_stacks
                             ? stack_pointer - latest.limit + 1
                             : latest.size;
  }
  return stack;
}

bool HasRoomOn(const FoundStack& stack, std::size_t bytes,
               std::uintptr_t stack_pointer) {
  return !stack.bounds.empty() &&
         stack_pointer - AddressOf(stack.bounds.data()) >=
             std::max(bytes, kLeastRoomInPlace);
}

// Enough over `bytes` that a recursion goes a long way before it moves again.
std::size_t ExtensionSize(std::size_t bytes) {
  constexpr std::size_t kLeastSpare = 192 << 10;
  if (bytes > Stack::kMaximumSize - kLeastSpare) return SIZE_MAX;
  return std::clamp(bytes + std::max(bytes / 4, kLeastSpare),
                    Stack::kDefaultSize, Stack::kMaximumSize);
}

struct Call {
  std::size_t bytes;
  void (*function)(void*);
  void* argument;
  std::error_code& error;
  bool was_made = false;
};

WEFT_NOINLINE void CallOnExtension(const FoundStack& from, Call& call) {
  StackRecord* unowned = nullptr;
  StackRecord*& owner = from.extension ? *from.extension : unowned;
  if (owner) ReleaseExtensions(owner);
  StackRecord* const stack =
      AcquireStack(ExtensionSize(call.bytes), call.error);
  if (!stack) return;
  WatchForOverflow();

  auto* record =
      ::new (stack->client_data) ExtensionRecord{{}, from.record, {}};
  if (from.record && from.record->client == &kExtensionClient) {
    record->origin = ExtensionOn(*from.record).origin;
  }
  if (from.kind == StackKind::kThread) {
    ReleaseThreadExtensionAtExit();
    record->thread_frames = {
        reinterpret_cast<const std::byte*>(arch::StackPointer()),
        from.bounds.data() + from.bounds.size()};
  }
  stack->client = &kExtensionClient;
  owner = stack;
  // After a longjmp back, the next call must look and find the extension.
  Thread().latest_bounds.valid_bytes = 0;
  CallOnExtent(stack->extent(), call.function, call.argument,
               record->call.annotation);
  owner = nullptr;
  stack->client = nullptr;
  ReleaseStack(stack);
  call.was_made = true;
}

// For a caller that has just been given a roomy stack by an upper layer.
void CallHereOrOnExtension(void* argument) {
  Call& call = *static_cast<Call*>(argument);
  const std::uintptr_t here = arch::StackPointer();
  const FoundStack stack = FindAndKeep(here);
  if (!HasRoomOn(stack, call.bytes, here)) return CallOnExtension(stack, call);
  call.function(call.argument);
  call.was_made = true;
}

bool DetachExtension(StackRecord& stack) noexcept {
  return kCallClient.detach(stack);
}

std::string_view NameOfOrigin(const StackRecord& stack) noexcept {
  const StackRecord* origin = ExtensionOn(stack).origin;
  return origin && origin->client ? origin->client->name(*origin) : "";
}

}  // namespace

constinit const StackClient kExtensionClient = {DetachExtension, NameOfOrigin,
                                                /*refuses_reuse=*/true};

std::span<std::byte> FindStackBounds(std::uintptr_t stack_pointer) noexcept {
  return FindAndKeep(stack_pointer).bounds;
}

bool HasRoom(std::size_t bytes, std::uintptr_t stack_pointer) noexcept {
  const FoundStack stack = FindAndKeep(stack_pointer);
  if (!HasRoomOn(stack, bytes, stack_pointer)) return false;
  if (stack.extension && *stack.extension) ReleaseExtensions(*stack.extension);
  return true;
}

bool CallWithStack(std::size_t bytes, void (*function)(void*), void* argument,
                   std::error_code& error) noexcept {
  Call call = {bytes, function, argument, error};
  const FoundStack stack = FindAndKeep(arch::StackPointer());
  if (stack.kind != StackKind::kUpperLayer || stack.extension) {
    CallOnExtension(stack, call);
  } else if (!Thread().upper_stacks->call_with_room(CallHereOrOnExtension,
                                                    &call)) {
    error = StackError::kMemory;
  }
  return call.was_made;
}

}  // namespace weft::internal
