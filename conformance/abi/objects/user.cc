// Every inline part of the contract, as a user's object would hold it.

#include "weft/arch/arch.h"

namespace arch = weft::arch;

WEFT_DECLARE_THREAD_LOCAL(void*, Word, test_word)
WEFT_DEFINE_THREAD_LOCAL(void*, test_word, nullptr)

void UseEverything(const arch::StackExtent& stack, arch::Entry entry,
                   void (*function)(void*), arch::Link* link) {
  void* frame =
      arch::Prime(stack, entry, Word(), arch::CurrentFpControl(), link);
  frame = arch::Switch<arch::Fp::kKept>(frame, nullptr).from;
  frame = arch::Switch<arch::Fp::kShared>(frame, nullptr).from;
  frame = arch::SwitchAndPublish(&link->frame, frame, nullptr).from;
  frame = weft_arch_switch(&link->frame, frame, nullptr).from;
  arch::CallOnStack(stack, function, frame);
  arch::Leave<arch::Fp::kKept>(frame, nullptr);
}
