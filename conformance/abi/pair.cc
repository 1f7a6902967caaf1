#include "conformance/abi/pair.h"

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "conformance/abi/harness.h"
#include "conformance/abi/probe.h"
#include "weft/arch/arch.h"

namespace weft::abi {
namespace {

template <Form kForm>
void* PassOutlined(void** self, void** other, void* data) {
  return Pass<kForm>(self, other, data);
}

constexpr struct {
  Form form;
  const char* name;
  PassFunction pass;
} kForms[] = {
    {Form::kInline, "inline", PassOutlined<Form::kInline>},
    {Form::kInlinePublishing, "inline, publishing",
     PassOutlined<Form::kInlinePublishing>},
    {Form::kOutOfLine, "out of line", PassOutlined<Form::kOutOfLine>},
    {Form::kForStatus, "for a status", PassOutlined<Form::kForStatus>},
    {Form::kInlineSharingFp, "inline, sharing floating-point control",
     PassOutlined<Form::kInlineSharingFp>},
};

bool CanResume(Form resumer, Form resumed) {
  // The first learns no frame from a switch, and the second publishes none.
  if (resumer == Form::kForStatus && resumed == Form::kInline) return false;
  return (resumer == Form::kInlineSharingFp) ==
         (resumed == Form::kInlineSharingFp);
}

void RunPeer(void* /*data*/, void* from, void* argument) {
  Pair& pair = *static_cast<Pair*>(argument);
  pair.main.frame = from;
  for (;;) pair.body(pair);
}

}  // namespace

void ForEachMixture(void (*test)(Forms forms)) {
  for (const auto& main : kForms) {
    for (const auto& peer : kForms) {
      if (CanResume(main.form, peer.form) && CanResume(peer.form, main.form)) {
        const Note main_note("main switches", main.name);
        const Note peer_note("peer switches", peer.name);
        test({main.form, peer.form});
      }
    }
  }
}

PassFunction PassBy(Form form) { return kForms[static_cast<int>(form)].pass; }

void PassWithRegisters(Form form, void** self, void** other,
                       const RegisterFile& in, RegisterFile& out) {
  // One form is called directly, so that no compiled code can save a register
  // that the assembly forgets. On Win64 that one has another convention.
  constexpr bool kIsCallable =
      std::is_convertible_v<decltype(&weft_arch_switch_for_status),
                            std::int32_t (*)(void**, void*, void*)>;
  const Call call =
      form == Form::kForStatus && kIsCallable
          ? Call{reinterpret_cast<void (*)()>(weft_arch_switch_for_status),
                 {self, Take(other), nullptr}}
          : Call{reinterpret_cast<void (*)()>(PassBy(form)),
                 {self, other, nullptr}};
  TrashScratchRegisters();
  abi_call(&call, &in, &out);
}

RegisterFile Pattern(unsigned seed) {
  RegisterFile file;
  for (auto& slot : file.slots) {
    for (unsigned char& byte : slot) {
      seed = seed * 1664525 + 1013904223;
      byte = static_cast<unsigned char>(seed >> 24);
    }
  }
  return file;
}

arch::StackExtent FreshStack(int index) {
  alignas(64) static std::byte memory[2][64 << 10];
  auto& stack = memory[index];
  __builtin_memset(stack, kStackFill, sizeof stack);
  return {stack, stack, stack + sizeof stack};
}

Pair::Pair(Forms pair_forms, Body peer_body, Linked linked)
    : forms(pair_forms), body(peer_body) {
  peer = arch::Prime(stack, RunPeer, this, arch::CurrentFpControl(),
                     linked == Linked::kYes ? &main : nullptr);
}

void TrashEverything(Pair& pair) {
  RegisterFile junk = Pattern(0xdead);
  PassWithRegisters(pair.forms.peer, &pair.peer, &pair.main.frame, junk, junk);
}

}  // namespace weft::abi
