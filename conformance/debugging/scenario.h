// Small programs for the tools to judge, run one to a process.

#ifndef WEFT_CONFORMANCE_DEBUGGING_SCENARIO_H_
#define WEFT_CONFORMANCE_DEBUGGING_SCENARIO_H_

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

#include "weft/sce_fiber.h"

#define SCENARIO(name)                         \
  void name();                                 \
  const Scenario scenario_##name(#name, name); \
  void name()

#define REQUIRE(condition) Require(condition, #condition)

namespace weft::scenarios {

struct Scenario {
  Scenario(const char* title, void (*body)()) : name(title), run(body) {
    last = this;
  }

  static inline const Scenario* last = nullptr;
  const char* name;
  void (*run)();
  const Scenario* previous = last;
};

inline void Require(bool holds, const char* text) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", text);
  std::abort();
}

// Makes the compiler keep the object in memory, and assume that it changes.
template <typename T>
void Escape(T* object) {
  asm volatile("" : : "r"(object) : "memory");
}

inline void Overwrite(std::span<std::byte> memory) {
  std::memset(memory.data(), 1, memory.size());
  Escape(memory.data());
}

// Calls `innermost` below frames that have redzones on the real stack: an
// alloca is never moved to the fake one.
template <typename Function>
__attribute__((noinline)) void AmongRedzones(Function innermost,
                                             int depth = 8) {
  char local[40] = {};
  Escape(local);
  Escape(__builtin_alloca(8 + depth));
  if (depth == 0) {
    innermost();
  } else {
    AmongRedzones(innermost, depth - 1);
  }
  Escape(local);
}

// Suspends with the only pointers to two blocks: one in a register or on the
// real stack, the other on the fake stack.
template <typename Suspend>
void Hold(Suspend suspend) {
  const auto plain = std::make_unique<int>();
  Escape(plain.get());
  auto addressed = std::make_unique<int>();
  Escape(&addressed);
  suspend();
}

// A guest fiber whose entry calls `body` over and over.
class Guest {
 public:
  Guest(void (*body)(), std::span<std::byte> context) {
    REQUIRE(_sceFiberInitializeWithInternalOptionImpl(
                &fiber_, "guest", Entry, reinterpret_cast<std::uintptr_t>(body),
                context.data(), context.size(), nullptr,
                SCE_FIBER_FLAG_CONTEXT_SIZE_CHECK, 0) == SCE_OK);
  }

  SceFiber* get() { return &fiber_; }
  void Run() { REQUIRE(sceFiberRun(&fiber_, 0, nullptr) == SCE_OK); }
  void Finalize() { REQUIRE(sceFiberFinalize(&fiber_) == SCE_OK); }
  static void Suspend() { sceFiberReturnToThread(0, nullptr); }

 private:
  static void WEFT_SCE_ABI Entry(std::uint64_t body, std::uint64_t /*value*/) {
    for (;;) reinterpret_cast<void (*)()>(body)();
  }

  SceFiber fiber_;
};

alignas(16) inline std::byte guest_memory[64 << 10];

}  // namespace weft::scenarios

#endif  // WEFT_CONFORMANCE_DEBUGGING_SCENARIO_H_
