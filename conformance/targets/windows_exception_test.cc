// The C++ runtime's exception state belongs to the fiber, with either ABI.

#include <windows.h>

#include <exception>
#include <string>
#include <thread>

#include "gtest/gtest.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/stack.h"

namespace weft {
namespace {

// Counts its copies, so that one destroyed too early, twice or never shows.
struct Counted {
  explicit Counted(int value) : number(value) { ++alive; }
  Counted(const Counted& other) : Counted(other.number) {}
  ~Counted() { --alive; }
  int number;
  static inline int alive = 0;
};

// Rethrows and catches the exception that is being handled.
int NumberInHand() {
  try {
    throw;
  } catch (const Counted& error) {
    return error.number;
  }
}

// Runs `function` inside the catch block for Counted(number).
template <typename Function>
void WhileHandling(int number, Function function) {
  try {
    throw Counted(number);
  } catch (const Counted&) {
    function();
  }
}

void SuspendWhileHandling(int number) {
  WhileHandling(number, [&] {
    this_fiber::Suspend();
    const int alive = Counted::alive;
    EXPECT_EQ(NumberInHand(), number);
    EXPECT_EQ(Counted::alive, alive);
  });
}

TEST(InsideCatch, TheResumerSeesOnlyItsOwnException) {
  Fiber fiber([] { SuspendWhileHandling(1); });
  fiber.Resume();
  EXPECT_FALSE(std::current_exception());
  WhileHandling(2, [&] {
    fiber.Resume();
    EXPECT_EQ(NumberInHand(), 2);
    EXPECT_EQ(Counted::alive, 1);
  });
  EXPECT_EQ(Counted::alive, 0);
}

TEST(InsideCatch, AFiberMayChangeThreads) {
  Fiber fiber([] { WhileHandling(1, [] { SuspendWhileHandling(2); }); });
  std::thread([&] { fiber.Resume(); }).join();
  EXPECT_EQ(Counted::alive, 2);
  fiber.Resume();
  EXPECT_EQ(Counted::alive, 0);
}

TEST(InsideCatch, DestroyingTheFiberDestroysItsExceptions) {
  {
    Fiber fiber([] { WhileHandling(1, [] { SuspendWhileHandling(2); }); });
    fiber.Resume();
    EXPECT_EQ(Counted::alive, 2);
  }
  EXPECT_EQ(Counted::alive, 0);
  EXPECT_FALSE(std::current_exception());
}

TEST(InsideCatch, ACallOnAnotherStackMayRethrow) {
  // The runtime compares addresses on the stack, so each is once the higher.
  Stack stacks[2] = {Stack(256 << 10), Stack(256 << 10)};
  for (const int outer : {0, 1}) {
    CallOnStack(stacks[outer], [&] {
      WhileHandling(3, [&] {
        CallOnStack(stacks[1 - outer], [] { EXPECT_EQ(NumberInHand(), 3); });
        EXPECT_EQ(Counted::alive, 1);
      });
    });
    EXPECT_EQ(Counted::alive, 0);
  }
}

TEST(InsideCatch, OnAFiberOfTheSystem) {
  Fiber([] {}).Resume();
  void* self = ConvertThreadToFiber(nullptr);
  const auto body = [](void* caller) {
    WhileHandling(4, [] {
      Fiber([] { EXPECT_FALSE(std::current_exception()); }).Resume();
    });
    SwitchToFiber(caller);
  };
  void* other = CreateFiber(0, body, self);
  SwitchToFiber(other);
  DeleteFiber(other);
  Fiber fiber([] { SuspendWhileHandling(5); });
  fiber.Resume();
  EXPECT_FALSE(std::current_exception());
  fiber.Resume();
  ConvertFiberToThread();
}

struct SuspendsWhenDestroyed {
  ~SuspendsWhenDestroyed() {
    this_fiber::Suspend();
    EXPECT_EQ(std::uncaught_exceptions(), 1);
  }
};

TEST(DuringUnwinding, TwoFibersEndInTheOrderThatTheyBegan) {
  std::string caught;
  const auto body = [&](int number) {
    return [&caught, number] {
      try {
        const SuspendsWhenDestroyed guard;
        throw Counted(number);
      } catch (const Counted& error) {
        caught += std::to_string(error.number);
      }
    };
  };
  Fiber first(body(1));
  Fiber second(body(2));
  first.Resume();
  second.Resume();
  EXPECT_EQ(std::uncaught_exceptions(), 0);
  std::thread([&] { first.Resume(); }).join();
  second.Resume();
  EXPECT_EQ(caught, "12");
  EXPECT_EQ(Counted::alive, 0);
}

#ifdef _MSC_VER

constexpr DWORD kCode = 0xe0000042;

int SuspendAndHandle(DWORD code, std::string& steps) {
  steps += code == kCode ? "filter " : "another code ";
  this_fiber::Suspend();
  return EXCEPTION_EXECUTE_HANDLER;
}

void SuspendInEachPart(std::string& steps) {
  __try {
    __try {
      this_fiber::Suspend();
      RaiseException(kCode, 0, 0, nullptr);
    } __finally {
      steps += "finally ";
      this_fiber::Suspend();
    }
  } __except (SuspendAndHandle(GetExceptionCode(), steps)) {
    this_fiber::Suspend();
    steps += "except";
  }
}

TEST(StructuredExceptions, TwoFibersSuspendInEachPartInTurn) {
  std::string steps[2];
  Fiber first([&] { SuspendInEachPart(steps[0]); });
  Fiber second([&] { SuspendInEachPart(steps[1]); });
  while (!first.done()) {
    first.Resume();
    std::thread([&] { second.Resume(); }).join();
  }
  EXPECT_EQ(steps[0], "filter finally except");
  EXPECT_EQ(steps[1], steps[0]);
}

// Clang guards only the calls in a __try block.
WEFT_NOINLINE void WriteToNull() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 0;
}

bool CatchesAFault() {
  __try {
    WriteToNull();
  } __except (GetExceptionCode() == EXCEPTION_ACCESS_VIOLATION) {
    return true;
  }
  return false;
}

TEST(StructuredExceptions, AFaultIsCaughtOnTheFiber) {
  bool caught = false;
  Fiber([&] { caught = CatchesAFault(); }).Resume();
  EXPECT_TRUE(caught);
}

void SuspendInsideTry(bool& was_abnormal) {
  __try {
    this_fiber::Suspend();
  } __finally {
    was_abnormal = _abnormal_termination() != 0;
  }
}

TEST(StructuredExceptions, DestroyingAFiberRunsItsFinally) {
  bool was_abnormal = false;
  Fiber([&] { SuspendInsideTry(was_abnormal); }).Resume();
  EXPECT_TRUE(was_abnormal);
}

// By then the runtime has freed the state that the thread's switches watched.
TEST(ThreadExit, AThreadLocalsDestructorMaySwitchInsideCatch) {
  static int clean_starts;
  struct AtExit {
    ~AtExit() {
      WhileHandling(6, [] {
        Fiber([] { clean_starts += !std::current_exception(); }).Resume();
      });
    }
  };
  std::thread([] {
    thread_local const AtExit at_exit;
    Fiber([] {}).Resume();
  }).join();
  EXPECT_EQ(clean_starts, 1);
}

#endif  // _MSC_VER

}  // namespace
}  // namespace weft
