// Exception state in vcruntime, through the functions that it exports.
//
// It keeps that state on the heap, for each of the system's fibers, and frees
// it before the thread has run its last code. So the address that the fast path
// watches is only ever read, and is given up when the thread starts to end.

#include <windows.h>

#include <utility>

#include "runtime/context/exception_state.h"
#include "weft/arch/arch.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {

// Lies on the stack while a catch block runs. An exception is not destroyed
// while one of these names it.
struct CatchBlock {
  void* exception;
  CatchBlock* next;
};

extern "C" {
void** __current_exception();
void** __current_exception_context();
int* __processing_throw();
CatchBlock* _CreateFrameInfo(CatchBlock* block, void* exception);
void _FindAndUnlinkFrame(CatchBlock* block);
}

namespace {

// Watched by a thread whose own state cannot be. Nothing writes to it.
constinit ExceptionGlobals unwatchable = kNeverEmpty;
constinit thread_local bool is_ending = false;

// Called when a thread ends, and when the system's fiber `owner` is deleted.
void WINAPI StopWatching(void* owner) {
  is_ending |= owner == arch::ExceptionOwner::Current().fiber_local_storage;
  ThreadState& thread = Thread();
  if (thread.exceptions) thread.watched = thread.exceptions = &unwatchable;
  thread.exceptions_owner = {};
}

bool WillStopWatching() {
  static const DWORD slot = FlsAlloc(StopWatching);
  // The first call makes the storage, whose address is the owner.
  return FlsSetValue(slot, &unwatchable) &&
         FlsSetValue(slot, arch::ExceptionOwner::Current().fiber_local_storage);
}

// The list's head has no accessor, but a new block is linked to it, and
// unlinking that block makes its `next` the head. The runtime drops a list that
// lies below the new block, so the list must be on the running stack.
WEFT_NOINLINE CatchBlock* ExchangeCatchBlocks(CatchBlock* blocks) {
  CatchBlock probe;
  _CreateFrameInfo(&probe, nullptr);
  blocks = std::exchange(probe.next, blocks);
  _FindAndUnlinkFrame(&probe);
  return blocks;
}

}  // namespace

ExceptionGlobals* FindExceptionGlobals(ThreadState& thread) noexcept {
  const DWORD last_error = GetLastError();
  auto* globals = reinterpret_cast<ExceptionGlobals*>(__current_exception());
  const bool can_watch =
      !is_ending &&
      static_cast<void*>(&globals->uncaught) == __processing_throw() &&
      WillStopWatching();
  thread.exceptions_owner = arch::ExceptionOwner::Current();
  SetLastError(last_error);
  return can_watch ? globals : &unwatchable;
}

ExceptionState ExchangeExceptionState(ThreadState&,
                                      const ExceptionState& state) noexcept {
  const auto& [caught, caught_registers, uncaught] = state.globals;
  return {{std::exchange(*__current_exception(), caught),
           std::exchange(*__current_exception_context(), caught_registers),
           static_cast<unsigned>(std::exchange(*__processing_throw(),
                                               static_cast<int>(uncaught)))},
          ExchangeCatchBlocks(state.catch_blocks)};
}

// The new stack gets a list of its own, which keeps alive the one exception
// that `function` can rethrow.
void CallOnStackWhileHandling(const arch::StackExtent& stack,
                              void (*function)(void*),
                              void* argument) noexcept {
  struct Call {
    void (*function)(void*);
    void* argument;
    CatchBlock* outer;
  } call = {function, argument, ExchangeCatchBlocks(nullptr)};
  if (!call.outer) return arch::CallOnStack(stack, function, argument);
  const auto run = [](void* pointer) {
    const Call& inner = *static_cast<Call*>(pointer);
    CatchBlock block;
    _CreateFrameInfo(&block, inner.outer->exception);
    inner.function(inner.argument);
    _FindAndUnlinkFrame(&block);
  };
  arch::CallOnStack(stack, run, &call);
  ExchangeCatchBlocks(call.outer);
}

}  // namespace weft::internal
