// What Emscripten's runtime and either WebAssembly back end could get wrong.
// Some tests run this program again, with the name of a role as its argument.

#include <emscripten/em_asm.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <span>
#include <string_view>
#include <utility>

#include "gtest/gtest.h"
#include "weft/context.h"
#include "weft/stack.h"

namespace weft {
namespace {

constexpr std::size_t kSize = 256 << 10;

void Bounce(Transfer& from) { from = std::move(from.context).Switch(); }

// Each level has a local in linear memory and others in the engine's stack.
__attribute__((noinline)) int SumFromDepth(int depth, Transfer& from) {
  const int local = depth;
  const int* volatile address = &local;
  if (depth == 0) Bounce(from);
  return (depth == 0 ? 0 : SumFromDepth(depth - 1, from)) + *address;
}

// Takes next to no linear memory while it runs, but much when it is unwound.
__attribute__((noinline)) unsigned Mix(unsigned depth, Transfer& from) {
  if (depth != 0) return Mix(depth - 1, from) % depth + 1;
  Bounce(from);
  return 0;
}

void ExitFromAContext() {
  Stack stack(kSize);
  Context(stack, [](Transfer) -> Context {
    struct Local {
      ~Local() { std::abort(); }
    } local;
    // Through a pointer, so that the compiler expects an exception.
    void (*volatile exit)(int) = std::exit;
    exit(5);
    return {};
  }).Switch();
}

void OverflowLinearMemory() {
  alignas(16) static std::byte memory[kSize];
  Stack stack(std::span(memory).last(Stack::kMinimumSize));
  int sum = 0;
  Context(stack, [&](Transfer from) {
    sum = SumFromDepth(5000, from);
    return std::move(from.context);
  }).Switch();
}

void ResumeOneSuspensionTwice() {
  Stack stack(kSize);
  Context context(stack, [](Transfer from) -> Context {
    for (;;) Bounce(from);
  });
  context = std::move(context).Switch().context;
  void* const frame = const_cast<void*>(context.stack_pointer());
  std::byte saved[16];
  std::memcpy(saved, frame, sizeof saved);
  context = std::move(context).Switch().context;
  std::memcpy(frame, saved, sizeof saved);
  std::move(context).Switch();
}

int Play(std::string_view role) {
  std::atexit([] { std::puts("atexit ran"); });
  if (role == "exit") ExitFromAContext();
  if (role == "deep") OverflowLinearMemory();
  if (role == "twice") ResumeOneSuspensionTwice();
  Stack stack(role == "overflow" ? Stack::kMinimumSize : kSize);
  Context(stack,
          [](Transfer from) {
            from.data = reinterpret_cast<void*>(Mix(5000, from));
            return std::move(from.context);
          })
      .Switch()
      .context.Switch();
  return role == "fail" ? 7 : 0;
}

// The exit status, or -1 if the output lacks `text`.
int StatusOf(const char* role, const char* text, bool with_options = true) {
  // clang-format off
  return EM_ASM_INT({
    const child = require("child_process").spawnSync(
        process.execPath,
        [...($2 ? process.execArgv : []), process.argv[1], UTF8ToString($0)]);
    const output = String(child.stdout) + child.stderr;
    return output.includes(UTF8ToString($1)) ? child.status : -1;
  }, role, text, with_options);
  // clang-format on
}

TEST(Exit, KeepsTheResultOfMainAfterASwitch) {
  EXPECT_EQ(StatusOf("pass", "atexit ran"), 0);
  EXPECT_EQ(StatusOf("fail", "atexit ran"), 7);
}

TEST(Exit, FromAContextUnwindsNothingAndKeepsItsStatus) {
  EXPECT_EQ(StatusOf("exit", "atexit ran"), 5);
}

TEST(Switch, FromPastTheEndOfTheStackStopsTheProgram) {
  EXPECT_GT(StatusOf("deep", "weft: stack overflow"), 0);
}

TEST(WasmFx, AnEngineWithoutItIsNamedAsTheCause) {
  if (!arch::kHasContinuations) GTEST_SKIP() << "Asyncify runs on any engine";
  EXPECT_GT(StatusOf("pass", "--experimental-wasm-wasmfx", false), 0);
}

TEST(WasmFx, ARestoredCopyOfAStackStopsTheProgram) {
  if (!arch::kHasContinuations) GTEST_SKIP() << "Asyncify has no continuations";
  EXPECT_GT(StatusOf("twice", "resumed already"), 0);
}

TEST(Asyncify, LocalsThatDoNotFitTheStackStopTheProgram) {
  if (arch::kHasContinuations) GTEST_SKIP() << "the engine keeps the locals";
  EXPECT_GT(StatusOf("overflow", "weft: stack overflow"), 0);
}

TEST(Switch, SuspendsFromDeepCalls) {
  Stack stack(kSize);
  int sum = 0;
  Context(stack,
          [&](Transfer from) {
            sum = SumFromDepth(1000, from);
            return std::move(from.context);
          })
      .Switch()
      .context.Switch();
  EXPECT_EQ(sum, 500500);
}

TEST(Asyncify, AValueHeldOnlyInALocalIsAmongTheRoots) {
  if (arch::kHasContinuations) GTEST_SKIP() << "the engine keeps the locals";
  static volatile std::uintptr_t half = 0x2bad'f00d;
  Stack stack(kSize);
  Context context(stack, [](Transfer from) {
    const std::uintptr_t secret = half * 2;
    Bounce(from);
    half = secret / 2;
    return std::move(from.context);
  });
  context = std::move(context).Switch().context;
  const std::span roots(
      static_cast<const std::uintptr_t*>(context.stack_pointer()),
      reinterpret_cast<std::uintptr_t*>(stack.memory().data() + stack.size()));
  EXPECT_TRUE(std::ranges::any_of(roots, [](std::uintptr_t word) {
    return word == half * 2 || word == half;
  }));
}

TEST(Switch, TwoContextsSuspendWhileUnwinding) {
  const auto throw_and_pause = [](auto thrown) {
    return [thrown](Transfer from) {
      struct Pause {
        ~Pause() {
          Bounce(from);
          EXPECT_EQ(std::uncaught_exceptions(), 1);
        }
        Transfer& from;
      };
      const auto unwind = [&] {
        const Pause pause = {from};
        throw thrown;
      };
      EXPECT_THROW(unwind(), decltype(thrown));
      return std::move(from.context);
    };
  };
  Stack stacks[] = {Stack(kSize), Stack(kSize)};
  Context first = Context(stacks[0], throw_and_pause(1)).Switch().context;
  Context second = Context(stacks[1], throw_and_pause(2.0)).Switch().context;
  EXPECT_EQ(std::uncaught_exceptions(), 0);
  std::move(first).Switch();
  std::move(second).Switch();
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc > 1) return weft::Play(argv[1]);
  // Not a return, which is what one of the tests doubts.
  std::exit(RUN_ALL_TESTS());
}
