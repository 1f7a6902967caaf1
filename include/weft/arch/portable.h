// The contract of weft/arch/arch.h for a back end that has no assembly, in
// terms of the few functions that are declared here. Its backend.h defines
// FpControl first.

#ifndef WEFT_ARCH_PORTABLE_PORTABLE_H_
#define WEFT_ARCH_PORTABLE_PORTABLE_H_

#include "weft/arch/attributes.h"
#include "weft/arch/types.h"

namespace weft::arch {

// Every backtrace ends at the entry.
struct Link {
  void* frame;
};

namespace internal {

// `old_sp` may be null.
WEFT_API Transfer Suspend(void** old_sp, void* new_sp, void* data,
                          Fp fp) noexcept;
[[noreturn]] WEFT_API void Abandon(void* new_sp, void* data, Fp fp) noexcept;
WEFT_API void* NewFrame(const StackExtent& stack, Entry entry, void* argument,
                        const FpControl& fp) noexcept;
WEFT_API ResumePoint PointOf(const void* frame) noexcept;

}  // namespace internal

template <Fp kFp>
Transfer Switch(void* new_sp, void* data) noexcept {
  return internal::Suspend(nullptr, new_sp, data, kFp);
}

template <Fp kFp = Fp::kKept>
Transfer SwitchAndPublish(void** old_sp, void* new_sp, void* data) noexcept {
  return internal::Suspend(old_sp, new_sp, data, kFp);
}

template <Fp kFp>
[[noreturn]] void Leave(void* new_sp, void* data) noexcept {
  internal::Abandon(new_sp, data, kFp);
}

inline void* Prime(const StackExtent& stack, Entry entry, void* argument,
                   FpControl fp, Link* link) noexcept {
  if (link) link->frame = nullptr;
  return internal::NewFrame(stack, entry, argument, fp);
}

// As in any call, a change of floating-point control outlasts it.
inline void CallOnStack(const StackExtent& stack, void (*function)(void*),
                        void* argument) noexcept {
  const Entry entry = [](void* data, void* from, void* callee) {
    (*static_cast<void (**)(void*)>(callee))(data);
    Leave<Fp::kShared>(from, nullptr);
  };
  Switch<Fp::kShared>(
      Prime(stack, entry, &function, kDefaultFpControl, nullptr), argument);
}

inline ResumePoint Inspect(const void* frame) noexcept {
  return internal::PointOf(frame);
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_PORTABLE_PORTABLE_H_
