// Two contexts that pass control back and forth, each by its own form of
// switch.

#ifndef WEFT_CONFORMANCE_ABI_PAIR_H_
#define WEFT_CONFORMANCE_ABI_PAIR_H_

#include <cstddef>
#include <cstdint>

#include "conformance/abi/harness.h"
#include "conformance/abi/probe.h"
#include "weft/arch/arch.h"

namespace weft::abi {

enum class Form : std::uint8_t {
  kInline,
  kInlinePublishing,
  kOutOfLine,
  kForStatus,
  kInlineSharingFp,
};

struct Forms {
  Form main;
  Form peer;
};

// Calls `test` with each pair of forms that can resume one another.
void ForEachMixture(void (*test)(Forms forms));

// A slot holds a context's frame while it is suspended, and null otherwise.
WEFT_ALWAYS_INLINE void* Take(void** slot) {
  void* frame = *slot;
  *slot = nullptr;
  return frame;
}

// Switches from the context of the slot `self` to that of `other`.
template <Form kForm>
WEFT_ALWAYS_INLINE void* Pass(void** self, void** other, void* data) {
  void* target = Take(other);
  arch::Transfer transfer = {};
  if constexpr (kForm == Form::kInline) {
    transfer = arch::Switch<arch::Fp::kKept>(target, data);
  } else if constexpr (kForm == Form::kInlineSharingFp) {
    transfer = arch::Switch<arch::Fp::kShared>(target, data);
  } else if constexpr (kForm == Form::kInlinePublishing) {
    transfer = arch::SwitchAndPublish(self, target, data);
  } else if constexpr (kForm == Form::kOutOfLine) {
    transfer = weft_arch_switch(self, target, data);
  } else {
    const std::intptr_t status =
        weft_arch_switch_for_status(self, target, data);
    return reinterpret_cast<void*>(status);
  }
  *other = transfer.from;
  return transfer.data;
}

// Pass, as a function of its own.
using PassFunction = void* (*)(void** self, void** other, void* data);
PassFunction PassBy(Form form);

// The same, with `in` in the preserved registers and junk in the others.
void PassWithRegisters(Form form, void** self, void** other,
                       const RegisterFile& in, RegisterFile& out);

// A register file whose slots differ from each other and from another seed's.
RegisterFile Pattern(unsigned seed);

inline constexpr unsigned char kStackFill = 0xaa;

// One of two static stacks, filled with kStackFill.
arch::StackExtent FreshStack(int index = 0);

inline bool Holds(const arch::StackExtent& stack, const volatile void* at) {
  const auto address = reinterpret_cast<std::uintptr_t>(at);
  return address >= reinterpret_cast<std::uintptr_t>(stack.limit) &&
         address < reinterpret_cast<std::uintptr_t>(stack.top);
}

// The caller, and a peer that runs `body` over and over.
struct Pair {
  using Body = void (*)(Pair& pair);
  enum class Linked : bool { kNo, kYes };

  Pair(Forms pair_forms, Body peer_body, Linked linked = Linked::kNo);
  Pair(const Pair&) = delete;
  Pair& operator=(const Pair&) = delete;

  void* ToPeer(void* data = nullptr) {
    return PassBy(forms.main)(&main.frame, &peer, data);
  }
  void* ToMain(void* data = nullptr) {
    return PassBy(forms.peer)(&peer, &main.frame, data);
  }

  Forms forms;
  Body body;
  arch::StackExtent stack = FreshStack();
  arch::Link main = {};
  void* peer = nullptr;
};

// A body that overwrites every register and switches back.
void TrashEverything(Pair& pair);

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_PAIR_H_
