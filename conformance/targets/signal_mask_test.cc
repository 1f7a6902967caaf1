// The signal mask belongs to the thread on every back end, although
// swapcontext would have it travel with the context.

#include <signal.h>

#include <utility>

#include "gtest/gtest.h"
#include "weft/context.h"
#include "weft/stack.h"

namespace weft {
namespace {

void Mask(int how) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  pthread_sigmask(how, &set, nullptr);
}

bool IsBlocked() {
  sigset_t set;
  pthread_sigmask(SIG_BLOCK, nullptr, &set);
  return sigismember(&set, SIGUSR1) == 1;
}

TEST(SignalMask, StaysWithTheThread) {
  Stack stack(128 << 10);
  Mask(SIG_UNBLOCK);
  Context context(stack, [](Transfer from) {
    EXPECT_TRUE(IsBlocked()) << "at the start";
    Mask(SIG_UNBLOCK);
    from = std::move(from.context).Switch();
    EXPECT_TRUE(IsBlocked()) << "when resumed";
    Mask(SIG_UNBLOCK);
    return std::move(from.context);
  });
  for (const char* when : {"after a switch back", "after the body's end"}) {
    Mask(SIG_BLOCK);
    context = std::move(context).Switch().context;
    EXPECT_FALSE(IsBlocked()) << when;
  }
}

}  // namespace
}  // namespace weft
