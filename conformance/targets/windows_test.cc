// What Windows expects of a stack, and of the thread's record of it (the TEB).

#include <windows.h>

#ifdef __MINGW32__
#include <pthread.h>
#endif

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "conformance/targets/teb.h"
#include "gtest/gtest.h"
#include "weft/context.h"
#include "weft/stack.h"

namespace weft {
namespace {

constexpr std::size_t kSize = 256 << 10;

// The other tests find Weft's slot among the 64 in the TEB; these do not.
void UseUpTheSlotsInTheTeb() {
  while (TlsAlloc() < TLS_MINIMUM_AVAILABLE) {
  }
}
WEFT_RUN_AT_LOAD(UseUpTheSlotsInTheTeb);

void ExpectBoundsOf(const Stack& stack) {
  const Bounds bounds = Bounds::Current();
  const std::byte* limit = stack.memory().data();
  EXPECT_GE(bounds.limit, limit);
  EXPECT_LT(bounds.limit, static_cast<const void*>(&bounds));
  EXPECT_GT(bounds.base, static_cast<const void*>(&bounds));
  EXPECT_LE(bounds.base, limit + stack.size());
  EXPECT_EQ(bounds.deallocation, reinterpret_cast<ULONG_PTR>(limit) - 0x10000);
}

template <typename Function>
void RunOn(Stack& stack, Function function) {
  Context(stack, [&](Transfer from) {
    function();
    return std::move(from.context);
  }).Switch();
}

[[noreturn]] void Throw() { throw std::range_error("deep"); }

void ExpectBoundsFollowSwitches() {
  Stack stack(kSize);
  Context context(stack, [&](Transfer from) {
    ExpectBoundsOf(stack);
    from = std::move(from.context).Switch();
    ExpectBoundsOf(stack);
    return std::move(from.context);
  });
  Descend(2, [] {});  // So that StackLimit has no cause to move.
  const Bounds own = Bounds::Current();
  while (context) {
    context = std::move(context).Switch().context;
    EXPECT_EQ(Bounds::Current(), own);
  }
  CallOnStack(stack, [&] { ExpectBoundsOf(stack); });
  EXPECT_EQ(Bounds::Current(), own);
}

TEST(Teb, FollowsTheInlineSwitch) { ExpectBoundsFollowSwitches(); }

TEST(Teb, FollowsTheOutOfLineSwitch) {
  try {
    Throw();
  } catch (const std::range_error&) {
    ExpectBoundsFollowSwitches();
  }
}

// The thread's own values could equal a new stack's, so it is given others.
TEST(Teb, GivesEachStackItsExceptionListAndGuarantee) {
  std::thread([] {
    Stack stack(kSize);
    Bounds inside = {};
    Context context(stack, [&](Transfer from) {
      inside = Bounds::Current();
      return std::move(from.context);
    });
    ULONG guarantee = 0x5000;
    SetThreadStackGuarantee(&guarantee);
    EXCEPTION_REGISTRATION_RECORD record = {};
    record.Next = Tib()->ExceptionList;
    Tib()->ExceptionList = &record;
    std::move(context).Switch();
    const Bounds after = Bounds::Current();
    Tib()->ExceptionList = record.Next;
#ifdef _WIN64  // On Win32 a new stack's list has records of its own.
    EXPECT_EQ(inside.exception_list, reinterpret_cast<void*>(~ULONG_PTR{0}));
#endif
    EXPECT_NE(inside.exception_list, &record);
    EXPECT_EQ(inside.guarantee, 0xf000u);  // The guard, but for one page.
    EXPECT_EQ(after.exception_list, &record);
    EXPECT_EQ(after.guarantee, 0x5000u);
  }).join();
}

TEST(Teb, KeepsALimitThatMovedBetweenSwitches) {
  std::thread([] {
    Stack stack(kSize);
    Context context(stack, [](Transfer from) {
      return std::move(from.context).Switch().context;
    });
    context = std::move(context).Switch().context;
    auto* block = Tib();
    // Wine commits a thread's whole stack, so the test moves the limit itself.
    void* const moved = static_cast<char*>(block->StackLimit) + 4096;
    void* const real = block->StackLimit;
    block->StackLimit = moved;
    std::move(context).Switch();
    void* const found = block->StackLimit;
    block->StackLimit = real;
    EXPECT_EQ(found, moved);
  }).join();
}

TEST(Seh, ThrowsThroughLargeFramesOnANewAndAUsedStack) {
  Stack stack(kSize);
  const auto throw_deep = [] {
    EXPECT_THROW(Descend(3, Throw), std::range_error);
  };
  RunOn(stack, throw_deep);
  RunOn(stack, throw_deep);
  CallOnStack(stack, throw_deep);
}

#ifdef _WIN64  // Win32 has no unwind tables.
TEST(Seh, WalksEndAtTheEntry) {
  Stack stack(kSize);
  const auto walk = [&] {
    CONTEXT registers;
    RtlCaptureContext(&registers);
    for (int depth = 0; registers.Rip != 0; ++depth) {
      ASSERT_LT(depth, 8);
      DWORD64 image;
      DWORD64 frame;
      void* data;
      auto* function = RtlLookupFunctionEntry(registers.Rip, &image, nullptr);
      ASSERT_TRUE(function) << depth;
      RtlVirtualUnwind(UNW_FLAG_NHANDLER, image, registers.Rip, function,
                       &registers, &data, &frame, nullptr);
    }
    EXPECT_EQ(reinterpret_cast<void*>(registers.Rsp), Bounds::Current().base);
  };
  std::ranges::fill(stack.memory(), std::byte{0xaa});
  RunOn(stack, walk);
  std::ranges::fill(stack.memory(), std::byte{0xaa});
  CallOnStack(stack, walk);
}
#endif

LONG WINAPI CrashReporter(EXCEPTION_POINTERS* exception) {
  std::fprintf(stderr, "reported %lx\n",
               exception->ExceptionRecord->ExceptionCode);
  std::fflush(stderr);
  return EXCEPTION_EXECUTE_HANDLER;
}

void Crash() {
  SetUnhandledExceptionFilter(CrashReporter);
  RaiseException(0xe0000077, 0, 0, nullptr);
}

TEST(SehDeathTest, ACrashReporterHearsOfAFault) {
  Stack stack(kSize);
  EXPECT_DEATH(RunOn(stack, Crash), "reported e0000077");
  EXPECT_DEATH(CallOnStack(stack, Crash), "reported e0000077");
}

#if defined(_WIN64) && !defined(WEFT_SHARED)
extern "C" void* __imp_GetProcessMitigationPolicy;

TEST(ShadowStackDeathTest, AProcessWithShadowStacksIsRefused) {
  // Wine has none, so this replaces the program's import of the question.
  const auto pretend = [] {
    const auto answer =
        +[](HANDLE, PROCESS_MITIGATION_POLICY policy, void* flags, SIZE_T) {
          *static_cast<DWORD*>(flags) = policy == 15;
          return BOOL{TRUE};
        };
    DWORD old;
    VirtualProtect(&__imp_GetProcessMitigationPolicy, sizeof(void*),
                   PAGE_READWRITE, &old);
    __imp_GetProcessMitigationPolicy = reinterpret_cast<void*>(answer);
    std::thread([] {
      Stack stack(kSize);
      RunOn(stack, [] {});
    }).join();
  };
  EXPECT_DEATH(pretend(), "has shadow stacks");
}
#endif

TEST(Guard, IsAGuardPageAboveReservedOnes) {
  const Stack stack(kSize);
  MEMORY_BASIC_INFORMATION page;
  VirtualQuery(stack.memory().data() - 1, &page, sizeof page);
  EXPECT_EQ(page.Protect, DWORD{PAGE_READWRITE | PAGE_GUARD});
  VirtualQuery(stack.memory().data() - 0x10000, &page, sizeof page);
  EXPECT_EQ(page.State, DWORD{MEM_RESERVE});
}

TEST(GuardDeathTest, AnOverflowIsReportedAndReachesACrashReporter) {
  Stack stack(kSize);
  const auto overflow = [] {
    SetUnhandledExceptionFilter(CrashReporter);
    Descend(100, [] {});
  };
  EXPECT_DEATH(RunOn(stack, overflow), "stack overflow in .*256 KiB");
  EXPECT_DEATH(CallOnStack(stack, overflow), "reported c00000fd");
}

#ifdef __MINGW32__
// By then MinGW has freed the thread's thread_locals, Weft's among them.
TEST(ThreadExit, AKeysDestructorMaySwitch) {
  static int clean_starts;
  const auto at_exit = [](void*) {
    std::vector<std::vector<char>> reused;
    for (std::size_t size = 8; size < 512; size += 8) {
      reused.insert(reused.end(), 4, std::vector<char>(size, 0x55));
    }
    Stack stack(kSize);
    try {
      Throw();
    } catch (const std::range_error&) {
      RunOn(stack, [] { clean_starts += !std::current_exception(); });
    }
  };
  pthread_key_t key;
  ASSERT_EQ(pthread_key_create(&key, at_exit), 0);
  std::thread([&] {
    Stack stack(kSize);
    RunOn(stack, [] {});
    pthread_setspecific(key, &key);
  }).join();
  pthread_key_delete(key);
  EXPECT_EQ(clean_starts, 1);
}
#endif

}  // namespace
}  // namespace weft
