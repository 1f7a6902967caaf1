// Symmetric switches on continuations, which are not symmetric.

#include <emscripten/em_js.h>
#include <emscripten/stack.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <random>

#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "weft/arch/arch.h"

using Callee = void (*)();

// clang-format off
EM_JS(void, CallThroughJavaScript, (Callee callee), {
  wasmTable.get(callee)();
});
// clang-format on

namespace weft::abi {
namespace {

using arch::Fp;

// Contexts that switch to one another, and replace one another, at random.
// Number 0 is the program's own.
constexpr int kCount = 6;
struct Member {
  alignas(16) std::byte stack[8 << 10];
  void* frame;
  void* handle;
} members[kCount];
std::minstd_rand generator(15);
int steps_left = 20'000;

void Wander(void* data, void* from, void* argument);

// Overwrites the stack first, as its next user might.
void Replace(Member& member) {
  std::memset(member.stack, 0xff, sizeof member.stack);
  if (member.handle) arch::Release(member.handle);
  member.frame =
      arch::Prime({member.stack, member.stack, std::end(member.stack)}, Wander,
                  &member, arch::kDefaultFpControl, nullptr);
  member.handle = arch::Own(member.frame);
}

void Wander(void* data, void* /*from*/, void* argument) {
  Member& self = *static_cast<Member*>(argument);
  ABI_CHECK(data == &self);
  const std::uintptr_t base = emscripten_stack_get_base();
  while (steps_left-- > 0) {
    Member& other = members[generator() % kCount];
    const unsigned action = generator() % 16;
    if (&other == &self) continue;
    if (!other.frame || (action == 0 && &other != members)) Replace(other);
    if (action == 1 && &self != members) {
      arch::Leave<Fp::kKept>(Take(&other.frame), &other);
    }
    if (action == 2 && &self != members) {
      return arch::LeaveOnReturn(Take(&other.frame), &other);
    }
    const volatile int in_memory = steps_left;
    const int in_local = steps_left;
    const std::uintptr_t stack_pointer = emscripten_stack_get_current();
    ABI_CHECK(
        arch::SwitchAndPublish(&self.frame, Take(&other.frame), &other).data ==
        &self);
    ABI_CHECK(in_memory == in_local);
    ABI_CHECK(emscripten_stack_get_current() == stack_pointer);
    ABI_CHECK(emscripten_stack_get_base() == base);
  }
  if (&self != members) arch::Leave<Fp::kKept>(members->frame, members);
}

ABI_TEST(ContextsSwitchEndAndAreReleasedInAnyOrder) {
  Wander(members, nullptr, members);
  ABI_CHECK(steps_left < 0);
}

ABI_TEST(EmscriptenKnowsTheBoundsOfAContextsStack) {
  Pair pair({Form::kInline, Form::kInline}, [](Pair& self) {
    ABI_CHECK(emscripten_stack_get_base() ==
              reinterpret_cast<std::uintptr_t>(self.stack.top));
    ABI_CHECK(
        Holds(self.stack, reinterpret_cast<void*>(emscripten_stack_get_end())));
    self.ToMain();
  });
  pair.ToPeer();
}

// The engine cannot suspend JavaScript, and here it need not.
ABI_TEST(ACallbackFromJavaScriptOnAContextRunsAnother) {
  static bool ran;
  Pair pair({Form::kInline, Form::kInline}, [](Pair& self) {
    CallThroughJavaScript([] {
      arch::CallOnStack(FreshStack(1), [](void*) { ran = true; }, nullptr);
    });
    self.ToMain();
  });
  pair.ToPeer();
  ABI_CHECK(ran);
}

}  // namespace
}  // namespace weft::abi
