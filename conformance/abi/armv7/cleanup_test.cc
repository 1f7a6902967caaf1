// ARM's unwinder lists the exceptions whose cleanups are running, per thread.
// Contexts that suspend in a cleanup must each take their part of that list.

#include <unwind.h>

#include <initializer_list>
#include <utility>

#include "conformance/abi/harness.h"
#include "weft/context.h"
#include "weft/stack.h"

namespace weft::abi {
namespace {

struct SuspendAtExit {
  ~SuspendAtExit() { from = std::move(from.context).Switch(); }
  Transfer& from;
};

// Not counted as uncaught, so only that list shows it.
struct Foreign : _Unwind_Control_Block {
  bool deleted;
};

[[gnu::noinline]] void Raise(Foreign& exception) {
  exception.exception_cleanup = [](_Unwind_Reason_Code,
                                   _Unwind_Control_Block* block) {
    static_cast<Foreign*>(block)->deleted = true;
  };
  _Unwind_RaiseException(&exception);
}

// Both suspend while unwinding, and the first to have done so goes on first.
template <typename Body>
void Interleave(Body body) {
  Stack first_stack(64 << 10);
  Stack second_stack(64 << 10);
  Context first(first_stack, [&](Transfer from) { return body(from, 1); });
  Context second(second_stack, [&](Transfer from) { return body(from, 2); });
  for (Context* context : {&first, &second, &first, &second}) {
    *context = std::move(*context).Switch().context;
  }
  ABI_CHECK(!first && !second);
}

ABI_TEST(EachContextGoesOnWithItsOwnException) {
  Interleave([](Transfer& from, int own) {
    try {
      const SuspendAtExit suspend = {from};
      throw own;
    } catch (int caught) {
      ABI_CHECK(caught == own);
    }
    return std::move(from.context);
  });
}

ABI_TEST(EachContextGoesOnWithItsOwnForeignException) {
  Interleave([](Transfer& from, int /*own*/) {
    Foreign exception = {};
    try {
      [&]() __attribute__((noinline)) {
        const SuspendAtExit suspend = {from};
        Raise(exception);
      }();
    } catch (...) {
      ABI_CHECK(!exception.deleted);
    }
    ABI_CHECK(exception.deleted);
    return std::move(from.context);
  });
}

}  // namespace
}  // namespace weft::abi
