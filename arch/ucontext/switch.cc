// Switches with the C library's swapcontext.
//
//   top     the context's own frames
//           the fixed part of Suspend's frame, with the registers it saved
//   frame   Frame, with the other registers in its ucontext_t
//           kBytesBelowFrame
//
// swapcontext is still on the old stack when it has saved it, so it is the
// resumed context that publishes the old frame.

#include <signal.h>
#include <ucontext.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "weft/arch/arch.h"

namespace weft::arch::internal {
namespace {

struct Frame {
  ucontext_t context;
  FpControl fp;
  ResumePoint point;
  // Written by whoever resumes the frame.
  Transfer transfer;
  void** publish_at;
  // Only in a primed frame.
  Entry entry;
  void* argument;
};

[[noreturn]] void Fail(const char* call) {
  std::perror(call);
  std::abort();
}

// The registers of the caller, whose frame address is `fp`.
WEFT_OPAQUE ResumePoint Here(void* fp) {
  return {reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)) - 1,
          reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa()),
          reinterpret_cast<std::uintptr_t>(fp)};
}

ucontext_t* PrepareArrival(void* new_sp, Transfer transfer, void** publish_at,
                           Fp fp) {
  Frame& target = *static_cast<Frame*>(new_sp);
  target.transfer = transfer;
  target.publish_at = publish_at;
  if (fp == Fp::kShared) target.fp = CurrentFpControl();
  // The C library installs the target's signal mask. On every other back end
  // the mask is the thread's, so the target is given the present one.
  pthread_sigmask(SIG_BLOCK, nullptr, &target.context.uc_sigmask);
  return &target.context;
}

Transfer Arrive(const Frame& frame) {
  if (frame.publish_at) {
    std::atomic_ref(*frame.publish_at)
        .store(frame.transfer.from, std::memory_order_release);
  }
  // Whether swapcontext carries this differs from one CPU to the next.
  SetFpControl(frame.fp);
  return frame.transfer;
}

// makecontext passes only ints.
void Start(unsigned high, unsigned low) {
  const Frame& frame = *reinterpret_cast<Frame*>(
      static_cast<std::uintptr_t>(std::uint64_t{high} << 32 | low));
  const Transfer transfer = Arrive(frame);
  frame.entry(transfer.data, transfer.from, frame.argument);
  std::abort();
}

// Apart, because compilers take getcontext to return twice.
WEFT_OPAQUE void GetContext(ucontext_t& context) {
  if (getcontext(&context) != 0) Fail("weft: getcontext");
}

}  // namespace

WEFT_OPAQUE Transfer Suspend(void** old_sp, void* new_sp, void* data,
                             Fp fp) noexcept {
  // A local might lie above registers that the prologue saved; this cannot.
  // The size is hidden, or the compiler would make a local of it.
  const volatile std::size_t size = sizeof(Frame);
  auto* frame =
      ::new (__builtin_alloca_with_align(size, 8 * alignof(Frame))) Frame;
  frame->fp = CurrentFpControl();
  frame->point = Here(__builtin_frame_address(0));
  if (swapcontext(&frame->context,
                  PrepareArrival(new_sp, {data, frame}, old_sp, fp)) != 0) {
    Fail("weft: swapcontext");
  }
  return Arrive(*frame);
}

void Abandon(void* new_sp, void* data, Fp fp) noexcept {
  setcontext(PrepareArrival(new_sp, {data, nullptr}, nullptr, fp));
  Fail("weft: setcontext");
}

void* NewFrame(const StackExtent& stack, Entry entry, void* argument,
               const FpControl& fp) noexcept {
  std::byte* place = stack.top - sizeof(Frame);
  place -= reinterpret_cast<std::uintptr_t>(place) % alignof(Frame);
  auto* frame = ::new (place) Frame;
  frame->fp = fp;
  frame->point = {};
  frame->entry = entry;
  frame->argument = argument;
  GetContext(frame->context);
  frame->context.uc_link = nullptr;
  frame->context.uc_stack.ss_sp = stack.limit;
  frame->context.uc_stack.ss_size = place - stack.limit;
  const std::uint64_t address = reinterpret_cast<std::uintptr_t>(frame);
  makecontext(&frame->context, reinterpret_cast<void (*)()>(Start), 2,
              static_cast<unsigned>(address >> 32),
              static_cast<unsigned>(address));
  return frame;
}

FpControl& SavedFpControl(void* frame) noexcept {
  return static_cast<Frame*>(frame)->fp;
}

ResumePoint PointOf(const void* frame) noexcept {
  return static_cast<const Frame*>(frame)->point;
}

}  // namespace weft::arch::internal
