// Switches with Emscripten's fibers.
//
// A context has two stacks: the engine's, with the locals, and one in linear
// memory. Asyncify suspends the first by unwinding it into a buffer. All
// contexts share one, and the resumed context then moves its contents onto the
// stack of the context that it came from:
//
//   top     the context's frames in linear memory
//           its unwound locals
//   frame   Frame
//
// So one size bounds both, and the roots of a context are [frame, top).

#include <emscripten/fiber.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <new>

#include "arch/wasm/javascript.h"
#include "weft/arch/arch.h"

namespace weft::arch::internal {
namespace {

struct Frame {
  emscripten_fiber_t fiber;
  // Only in a primed frame.
  Entry entry;
  void* argument;
};

constexpr std::size_t kStackAlignment = 16;

// The switch in progress.
struct Departure {
  emscripten_fiber_t fiber;
  void* data;
  void** publish_at;
  bool is_final;
  // More than an engine's own stack holds by default.
  alignas(kStackAlignment) std::byte locals[2 << 20];
};
constinit thread_local Departure departure = {};

std::byte* AlignDown(std::byte* address) {
  return address - reinterpret_cast<std::uintptr_t>(address) % kStackAlignment;
}

void Depart(void* new_sp, void* data, void** publish_at, bool is_final) {
  departure.data = data;
  departure.publish_at = publish_at;
  departure.is_final = is_final;
  emscripten_fiber_init_from_current_context(&departure.fiber, departure.locals,
                                             sizeof departure.locals);
  emscripten_fiber_swap(&departure.fiber, &static_cast<Frame*>(new_sp)->fiber);
}

Frame* StoreDeparted() {
  const emscripten_fiber_t& fiber = departure.fiber;
  auto* sp = static_cast<std::byte*>(fiber.stack_ptr);
  const std::ptrdiff_t size =
      static_cast<std::byte*>(fiber.asyncify_data.stack_ptr) - departure.locals;
  if (sp - static_cast<std::byte*>(fiber.stack_limit) <
      size + static_cast<std::ptrdiff_t>(sizeof(Frame) + kStackAlignment)) {
    std::fputs(
        "weft: stack overflow: no room for a suspended context's locals\n",
        stderr);
    std::abort();
  }
  std::byte* locals = sp - size;
  std::memcpy(locals, departure.locals, size);
  auto* frame = ::new (AlignDown(locals - sizeof(Frame))) Frame{fiber, {}, {}};
  frame->fiber.asyncify_data.stack_ptr = sp;
  frame->fiber.asyncify_data.stack_limit = sp;
  return frame;
}

Transfer Arrive() {
  void* from = departure.is_final ? nullptr : StoreDeparted();
  if (departure.publish_at) *departure.publish_at = from;
  return {departure.data, from};
}

void Start(void* primed) {
  weft_arch_keep_exit();
  const Frame& frame = *static_cast<Frame*>(primed);
  const Transfer transfer = Arrive();
  frame.entry(transfer.data, transfer.from, frame.argument);
  std::abort();
}

}  // namespace

Transfer Suspend(void** old_sp, void* new_sp, void* data, Fp) noexcept {
  const int ticket = weft_arch_take_exceptions();
  Depart(new_sp, data, old_sp, false);
  if (ticket != 0) weft_arch_restore_exceptions(ticket);
  return Arrive();
}

void Abandon(void* new_sp, void* data, Fp) noexcept {
  weft_arch_drop_exceptions();
  Depart(new_sp, data, nullptr, true);
  std::abort();
}

void* NewFrame(const StackExtent& stack, Entry entry, void* argument,
               const FpControl&) noexcept {
  std::byte* place = AlignDown(stack.top - sizeof(Frame));
  auto* frame = ::new (place) Frame{{}, entry, argument};
  // With assertions on, Emscripten writes a cookie at the limit that it is
  // given. The lowest bytes are left to the stack's owner.
  std::byte* limit = AlignDown(stack.limit + kStackAlignment);
  if (const auto* parent = static_cast<const Frame*>(stack.parent)) {
    limit = static_cast<std::byte*>(parent->fiber.stack_limit);
  }
  emscripten_fiber_init(&frame->fiber, Start, frame, limit, place - limit,
                        place, 0);
  return frame;
}

// WebAssembly has no code addresses and no unwinder.
ResumePoint PointOf(const void* frame) noexcept {
  const emscripten_fiber_t& fiber = static_cast<const Frame*>(frame)->fiber;
  return {.pc = 0,
          .sp = reinterpret_cast<std::uintptr_t>(fiber.stack_ptr),
          .fp = 0};
}

}  // namespace weft::arch::internal

namespace weft::arch {
namespace {

// Suspends the caller, copies up to `size` bytes of its unwound locals to
// `copy`, and returns how many there are.
std::size_t CopyLocals(void* copy, std::size_t size) {
  struct Request {
    void* copy;
    std::size_t size;
  } request = {copy, size};
  const Entry entry = [](void* data, void* from, void* /*argument*/) {
    auto& [to, room] = *static_cast<Request*>(data);
    const auto* end = static_cast<std::byte*>(
        static_cast<internal::Frame*>(from)->fiber.stack_ptr);
    const std::size_t all = end - static_cast<std::byte*>(from);
    if (to) std::memcpy(to, from, std::min(all, room));
    room = all;
    Leave<Fp::kKept>(from, nullptr);
  };
  static thread_local std::byte stack[kPrimedBytes];
  Switch<Fp::kKept>(
      Prime({stack, stack, std::end(stack)}, entry, nullptr, {}, nullptr),
      &request);
  return request.size;
}

}  // namespace

// Only an unwinding reveals the locals. The second finds as many as the first,
// but for the few that this function has computed in between.
WEFT_OPAQUE void CallWithRegistersOnStack(void (*function)(void*),
                                          void* argument) {
  const std::size_t size = CopyLocals(nullptr, 0) + 64;
  void* const copy = __builtin_alloca(size);
  CopyLocals(copy, size);
  function(argument);
  asm volatile("" : : "r"(copy) : "memory");
}

}  // namespace weft::arch
