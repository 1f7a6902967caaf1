// Parks fibers of every kind, and aborts inside one for gdb to look at. With
// an argument it waits there instead, until its input ends.

#include <sys/prctl.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/sce_fiber.h"

// Neither inlined nor, given the statement after each call, tail-called.
#define SITE extern "C" __attribute__((noinline))
#define AFTER_CALL asm volatile("")

const void* volatile context_frame;

SITE void AwaitTexture(int id) {
  [[maybe_unused]] volatile int wanted = id;
  weft::this_fiber::Suspend();
  wanted = 0;
}

// Its size is not known, so this frame unwinds by its frame pointer.
SITE void LoadLevel(int id) {
  static_cast<volatile char*>(__builtin_alloca(id))[0] = 0;
  AwaitTexture(id);
  AFTER_CALL;
}

SITE void AwaitFlip() {
  sceFiberReturnToThread(0, nullptr);
  AFTER_CALL;
}

SITE void WEFT_SCE_ABI RenderMain(std::uint64_t, std::uint64_t) {
  for (;;) AwaitFlip();
}

SITE weft::Context Bounce(weft::Transfer from) {
  return std::move(from.context).Switch().context;
}

bool waits;

SITE void Crash() {
  if (!waits) std::abort();
  prctl(PR_SET_PTRACER, getppid());  // Lets the test's gdb attach.
  std::puts("ready");
  std::fflush(stdout);
  std::getchar();
  AFTER_CALL;
}

SITE void RunInner() {
  weft::Fiber(Crash, {.name = "inner"}).Resume();
  AFTER_CALL;
}

int main(int argc, char** /*argv*/) {
  waits = argc > 1;
  weft::Fiber loader([] { LoadLevel(41); }, {.name = "loader"});
  loader.Resume();
  weft::Fiber sleeper([] { LoadLevel(42); }, {.name = "sleeper"});
  sleeper.Resume();
  sleeper.Hibernate();
  const weft::Fiber fresh([] {}, {.name = "a long name, with\na line break"});

  static SceFiber guest;
  alignas(16) static char memory[32 << 10];
  _sceFiberInitializeImpl(&guest, "render", RenderMain, 0, memory,
                          sizeof memory, nullptr, 0);
  sceFiberRun(&guest, 0, nullptr);

  weft::Stack stack(64 << 10);
  context_frame = weft::Context(stack, Bounce).Switch().context.stack_pointer();

  weft::Fiber(RunInner, {.name = "outer"}).Resume();
}
