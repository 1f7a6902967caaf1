// Switches with the engine's continuations.
//
// A context has two stacks: a continuation, with the calls and their locals,
// and one in linear memory for what has its address taken. The engine switches
// the first, and this file moves __stack_pointer for the second.
//
// Continuations are not symmetric: `resume` runs one on top of the caller, and
// `suspend` returns to that resumer. So the running context is the end of a
// chain of waiting ones, which begins with the program's own stack:
//
//   own --resume--> A --resume--> B (running)          C (suspended)
//
// To switch to C, B resumes it. To switch to `own`, B suspends, and then A does
// too. A fiber and its resumer thus pay one instruction each way, and no series
// of switches takes more than two for each.

#include <emscripten/stack.h>

#include <cstddef>
#include <cstdint>
#include <new>

#include "arch/wasmfx/engine.h"
#include "weft/arch/arch.h"

namespace weft::arch {
namespace {

using wasmfx::Die;

// Apart from the stack, whose memory may be gone before the context is
// released. Records are reused but never freed, so any frame can be checked.
struct Context {
  enum class State : std::uint8_t {
    kPrimed,     // Has no continuation yet.
    kSuspended,  // Its continuation is in its slot.
    kRunning,
    kWaiting,  // In the chain, below the running context.
    kOver,
  };

  State state = State::kRunning;
  bool is_owned = false;
  int slot = 0;
  // Changes with each resumption, which makes the last frame stale.
  std::uint32_t serial = 0;
  // The context below it in the chain, or the next free record.
  Context* next = nullptr;

  std::uintptr_t stack_pointer = 0;
  std::uintptr_t stack_top = 0;
  std::uintptr_t stack_limit = 0;
  Entry entry = nullptr;
  void* argument = nullptr;
};

using enum Context::State;

constexpr std::size_t kStackAlignment = 16;

// Lies just below the context's stack pointer.
struct alignas(kStackAlignment) Frame {
  Context* context;
  std::uint32_t serial;
};

struct Thread {
  wasmfx::Engine engine;
  Context own;
  Context* running;
  Context* free;
  int slots;

  // The switch in progress.
  Context* target;
  Context* departed;  // Null if it has left for good.
  Context* ending;    // To be taken out of the chain and discarded.
  void* data;
  void** publish_at;
};
constinit thread_local Thread thread = {};

WEFT_ALWAYS_INLINE std::uintptr_t ReadStackPointer() {
  std::uintptr_t value;
  asm volatile(
      ".globaltype __stack_pointer, i32\n"
      "global.get __stack_pointer\n"
      "local.set %0"
      : "=r"(value));
  return value;
}

WEFT_ALWAYS_INLINE void WriteStackPointer(std::uintptr_t value) {
  asm volatile(
      ".globaltype __stack_pointer, i32\n"
      "local.get %0\n"
      "global.set __stack_pointer"
      :
      : "r"(value)
      : "memory");
}

std::uintptr_t AlignDown(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address) & ~(kStackAlignment - 1);
}

Frame* WriteFrame(Context& context) {
  return ::new (reinterpret_cast<Frame*>(context.stack_pointer) - 1)
      Frame{&context, context.serial};
}

Context& NewContext() {
  if (Context* reused = thread.free) {
    thread.free = reused->next;
    return *reused;
  }
  auto* context = new (std::nothrow) Context{.slot = thread.slots++};
  if (!context) Die("out of memory for a new context");
  return *context;
}

// Ends a context that is not in the chain.
void End(Context& context) {
  if (context.state == kSuspended) thread.engine.discard(context.slot);
  context.state = kOver;
  ++context.serial;
  if (!context.is_owned) {
    context.next = thread.free;
    thread.free = &context;
  }
}

// Puts the target at the end of the chain, and gives its slot.
int PushTarget() {
  Context& target = *thread.target;
  if (target.state == kPrimed) thread.engine.create(target.slot);
  target.state = kRunning;
  target.next = thread.running;
  thread.running->state = kWaiting;
  thread.running = &target;
  return target.slot;
}

// Takes the context that has just suspended or returned off the chain.
void PopLast() {
  Context& last = *thread.running;
  if (last.state != kOver) last.state = kSuspended;
  thread.running = last.next;
  thread.running->state = kRunning;
  if (&last == thread.ending) {
    thread.ending = nullptr;
    End(last);
  }
}

// Returns when the calling context is the target. Until then it passes on the
// switches of others, even after its own linear memory has been freed. So it
// has no variables, which an unoptimized build would keep there.
WEFT_ALWAYS_INLINE void RunTarget() {
  do {
    if (thread.ending || thread.target->state == kWaiting) {
      thread.engine.suspend();
    } else {
      thread.engine.resume(PushTarget());
      PopLast();
    }
  } while (thread.running != thread.target);
}

WEFT_ALWAYS_INLINE void Depart(std::uintptr_t stack_pointer, void* new_sp,
                               void* data) {
  Context& self = *thread.running;
  if (stack_pointer < self.stack_limit + sizeof(Frame)) {
    Die("stack overflow: a context has run past the end of its stack");
  }
  const Frame& frame = *static_cast<Frame*>(new_sp);
  if (frame.serial != frame.context->serial++) {
    Die("switch to a context that has ended, or has been resumed already");
  }
  self.stack_pointer = stack_pointer;
  thread.target = frame.context;
  thread.data = data;
}

void DepartForGood(void* new_sp, void* data) {
  Depart(ReadStackPointer(), new_sp, data);
  thread.departed = nullptr;
  thread.publish_at = nullptr;
  thread.ending = thread.running;
}

WEFT_ALWAYS_INLINE Transfer Arrive() {
  const Context& self = *thread.running;
  emscripten_stack_set_limits(reinterpret_cast<void*>(self.stack_top),
                              reinterpret_cast<void*>(self.stack_limit));
  void* from = thread.departed ? WriteFrame(*thread.departed) : nullptr;
  if (thread.publish_at) *thread.publish_at = from;
  return {thread.data, from};
}

// Apart from Start, so that its variables are on the new stack.
WEFT_OPAQUE void CallEntry() {
  const Transfer transfer = Arrive();
  if (thread.engine.write_stack_cookie) thread.engine.write_stack_cookie();
  thread.running->entry(transfer.data, transfer.from, thread.running->argument);
}

void Start() {
  WriteStackPointer(thread.running->stack_pointer);
  CallEntry();
}

void PrepareThread() {
  thread.engine = wasmfx::LoadEngine(Start);
  thread.own.stack_top = emscripten_stack_get_base();
  thread.own.stack_limit = emscripten_stack_get_end();
  thread.running = &thread.own;
}

}  // namespace

void* Own(void* frame) noexcept {
  Context* context = static_cast<Frame*>(frame)->context;
  context->is_owned = true;
  return context;
}

void Release(void* handle) noexcept {
  Context& context = *static_cast<Context*>(handle);
  context.is_owned = false;
  if (context.state == kWaiting) {
    // The chain is taken down as far as that context, and the caller resumed.
    thread.ending = &context;
    thread.target = thread.running;
    RunTarget();
  } else if (context.state != kRunning) {
    End(context);
  }
}

// The engine frees a continuation that returns.
void LeaveOnReturn(void* new_sp, void* data) noexcept {
  DepartForGood(new_sp, data);
  thread.running->state = kOver;
}

// No instruction reveals the locals of a caller.
void CallWithRegistersOnStack(void (*function)(void*), void* argument) {
  function(argument);
}

namespace internal {

Transfer Suspend(void** old_sp, void* new_sp, void* data, Fp) noexcept {
  const std::uintptr_t stack_pointer = ReadStackPointer();
  Depart(stack_pointer, new_sp, data);
  thread.departed = thread.running;
  thread.publish_at = old_sp;
  RunTarget();
  WriteStackPointer(stack_pointer);
  return Arrive();
}

void Abandon(void* new_sp, void* data, Fp) noexcept {
  DepartForGood(new_sp, data);
  thread.engine.suspend();
  __builtin_trap();
}

void* NewFrame(const StackExtent& stack, Entry entry, void* argument,
               const FpControl&) noexcept {
  if (!thread.running) PrepareThread();
  Context& context = NewContext();
  context.state = kPrimed;
  context.entry = entry;
  context.argument = argument;
  context.stack_top = AlignDown(stack.top);
  // A call pushes nothing, yet the stack pointer must lie inside the stack.
  context.stack_pointer = context.stack_top - kStackAlignment;
  // With assertions on, Emscripten writes a cookie at the limit that it is
  // given. The lowest bytes are left to the stack's owner.
  const auto* parent = static_cast<const Frame*>(stack.parent);
  context.stack_limit = parent ? parent->context->stack_limit
                               : AlignDown(stack.limit + kStackAlignment);
  return WriteFrame(context);
}

// WebAssembly has no code addresses and no unwinder.
ResumePoint PointOf(const void* frame) noexcept {
  return {.pc = 0, .sp = reinterpret_cast<std::uintptr_t>(frame), .fp = 0};
}

}  // namespace internal
}  // namespace weft::arch
