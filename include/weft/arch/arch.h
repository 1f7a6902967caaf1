// The contract between the runtime and a target.
//
// A suspended context is one pointer, its *frame*: the published stack pointer.
// Every pointer that the context held in a general register lies between the
// frame and the top of its stack. The two forms of switch and Prime all make
// frames, and either form resumes any of them.
//
// A switch preserves what the ABI has a callee preserve and, unless told to
// share it, floating-point control. It leaves thread-owned registers alone, and
// a signal at any of its instructions is harmless. Its caller sees to the
// registers of weft/arch/lazy_state.h.
//
// Besides the functions declared below, weft/arch/backend.h defines:
//
//   FpControl          Floating-point control state, trivially copyable.
//   kDefaultFpControl  What a process starts with.
//   kFlushingFpControl The same, but flushing denormals to zero where possible.
//   Link               Ties the bottom of a stack to the frame in its member
//                      `void* frame`, so that backtraces continue there. They
//                      end while that member is null, and on targets whose
//                      unwinders cannot leave a stack.
//   kBytesBelowFrame   How much a suspended context keeps below its frame, such
//                      as floating-point spills. All lower bytes are free.
//   kPrimedBytes       The most that Prime takes from a stack. Where a switch
//                      takes over 256 bytes, it covers that as well.
//
// It may also define WEFT_READ_STACK_POINTER, WEFT_SWITCH_ABI as the calling
// convention of weft_arch_switch, WEFT_HAS_SWITCH_SHARING_FP, and
// WEFT_FIND_THREAD_LOCAL of weft/arch/thread_local.h.

#ifndef WEFT_ARCH_ARCH_H_
#define WEFT_ARCH_ARCH_H_

#include <concepts>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/backend.h"            // IWYU pragma: export
#include "weft/arch/continuations.h"      // IWYU pragma: export
#include "weft/arch/exception_globals.h"  // IWYU pragma: export
#include "weft/arch/growth.h"             // IWYU pragma: export
#include "weft/arch/lazy_state.h"         // IWYU pragma: export
#include "weft/arch/thread_local.h"       // IWYU pragma: export
#include "weft/arch/types.h"              // IWYU pragma: export

#ifndef WEFT_SWITCH_ABI
#define WEFT_SWITCH_ABI
#endif

// NOLINTBEGIN(readability-redundant-declaration): the contract, in one place.
extern "C" {

// The out-of-line switch. Saves the caller on its stack and resumes `new_sp`
// with `data`. The store of the caller's frame to `*old_sp` is a release and
// comes after the last touch of the old stack, so another thread may resume it
// at once. Best reached by a tail call.
WEFT_API weft::arch::Transfer WEFT_SWITCH_ABI
weft_arch_switch(void** old_sp, void* new_sp, void* data) noexcept;

// The same switch for a tail call from a function that returns a status: the
// result is the `data` that the caller is resumed with. A tail call needs both
// functions to have one convention, so this has the guests'.
WEFT_API std::int32_t WEFT_SCE_ABI
weft_arch_switch_for_status(void** old_sp, void* new_sp, void* data) noexcept;

#ifdef WEFT_HAS_SWITCH_SHARING_FP
// The two above in the mode Fp::kShared. Without them, the inline switch
// serves.
WEFT_API weft_shared_fp_transfer
weft_arch_switch_sharing_fp(void** old_sp, void* new_sp, void* data) noexcept;
WEFT_API std::int32_t weft_arch_switch_sharing_fp_for_status(
    void** old_sp, void* new_sp, void* data) noexcept;
#endif

}  // extern "C"

namespace weft::arch {

// The inline switch, in which the compiler saves only what is live. The
// caller's frame goes to the target, as Transfer::from.
template <Fp kFp>
Transfer Switch(void* new_sp, void* data) noexcept;

// The inline switch that publishes the caller's frame as weft_arch_switch does.
template <Fp kFp>
Transfer SwitchAndPublish(void** old_sp, void* new_sp, void* data) noexcept;

// Resumes `new_sp` and saves nothing: the caller is over.
template <Fp kFp>
[[noreturn]] void Leave(void* new_sp, void* data) noexcept;

// Builds a frame at the top of `stack` whose first resumption calls `entry`
// under `fp`. Unwinders stop below `entry`, or follow `link` if there is one;
// it must outlive the context, and starts with a null frame.
inline void* Prime(const StackExtent& stack, Entry entry, void* argument,
                   FpControl fp, Link* link) noexcept;

// The same under the caller's floating-point control. A back end may overload
// this with a faster one.
template <std::same_as<CallersFpControl> Callers>
void* Prime(const StackExtent& stack, Entry entry, void* argument, Callers,
            Link* link) noexcept {
  return Prime(stack, entry, argument, CurrentFpControl(), link);
}

// Calls `function` on `stack`. It may switch, but must not throw.
inline void CallOnStack(const StackExtent& stack, void (*function)(void*),
                        void* argument) noexcept;

// Calls `function` with a copy of the caller's registers on the stack, above
// the function's own frame.
WEFT_API void CallWithRegistersOnStack(void (*function)(void*), void* argument);

// An address on the stack that the caller runs on.
WEFT_ALWAYS_INLINE std::uintptr_t StackPointer() noexcept {
#ifdef WEFT_READ_STACK_POINTER
  std::uintptr_t address;
  asm(WEFT_READ_STACK_POINTER : "=r"(address));
  return address;
#else
  return reinterpret_cast<std::uintptr_t>(WEFT_FRAME_ADDRESS());
#endif
}

inline FpControl CurrentFpControl() noexcept;

// Puts `fp` in force, as starting a context under it would.
inline void SetFpControl(const FpControl& fp) noexcept;

WEFT_ALWAYS_INLINE void ResetFpControl() noexcept {
  SetFpControl(kDefaultFpControl);
}

// The floating-point control that a frame of mode Fp::kKept will resume with.
inline FpControl& FpControlOf(void* frame) noexcept;

// The registers with which `frame` unwinds, with pc inside its switch.
inline ResumePoint Inspect(const void* frame) noexcept;

}  // namespace weft::arch
// NOLINTEND(readability-redundant-declaration)

#endif  // WEFT_ARCH_ARCH_H_
