// Backtraces on fibers, contexts and guest fibers, by unwind tables and by
// frame pointers, and those that DumpFibers prints.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include "conformance/abi/trace.h"
#include "conformance/debugging/scenario.h"
#include "gtest/gtest.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/guest.h"
#include "weft/inspect.h"

namespace weft::scenarios {
namespace {

using abi::Trace;

// Weft's own frames at the bottom of a stack, sanitized and unoptimized.
constexpr std::size_t kMostOwnFrames = 12;

Trace traces[2];
// Return addresses that a trace may show, innermost first.
const void* of_record;
const void* of_body;
const void* of_middle;
const void* of_outermost;

WEFT_OPAQUE void Record() {
  of_record = __builtin_return_address(0);
  traces[0] = abi::TraceByUnwindTables();
  traces[1] = {};
  const auto* fp = static_cast<std::uintptr_t*>(__builtin_frame_address(0));
  // It stops short of GoogleTest, which may keep no frame pointers.
  while (fp && !traces[1].Has(of_outermost)) {
    const std::uintptr_t* record = fp + FRAME_RECORD;
    ASSERT_TRUE(traces[1].Add(record[1]));
    fp = reinterpret_cast<const std::uintptr_t*>(record[0]);
  }
}

template <typename Function>
WEFT_OPAQUE void Through(const void*& site, Function function) {
  site = __builtin_return_address(0);
  function();
  Escape(&site);  // Prevents a tail call.
}

void Body() {
  Through(of_body, Record);
  Escape(&of_body);
}

void ExpectInOrder(std::initializer_list<const void*> sites) {
  for (const Trace& trace : traces) {
    SCOPED_TRACE(&trace == traces ? "unwind tables" : "frame pointers");
    std::size_t last = trace.Find(of_record);
    for (const void* site : sites) {
      ASSERT_TRUE(trace.Has(site));
      EXPECT_GT(trace.Find(site), last);
      last = trace.Find(site);
    }
  }
}

void ExpectEndAfterBody() {
  ExpectInOrder({of_body});
  for (const Trace& trace : traces) {
    EXPECT_FALSE(trace.Has(of_outermost));
    EXPECT_LE(trace.Beyond(of_body), kMostOwnFrames);
  }
}

TEST(Backtrace, ContinuesIntoEachResumerOfAFiber) {
  Fiber inner([] {
    for (;; this_fiber::Suspend()) Body();
  });
  Through(of_outermost, [&] { inner.Resume(); });
  ExpectInOrder({of_body, of_outermost});

  Fiber outer([&] { Through(of_middle, [&] { inner.Resume(); }); });
  Through(of_outermost, [&] { outer.Resume(); });
  ExpectInOrder({of_body, of_middle, of_outermost});
}

TEST(Backtrace, ContinuesOutOfCallOnStack) {
  Stack stack(64 << 10);
  Through(of_outermost, [&] { CallOnStack(stack, Body); });
  ExpectInOrder({of_body, of_outermost});
}

TEST(Backtrace, EndsAtTheBottomOfAContext) {
  Stack stack(64 << 10);
  std::ranges::fill(stack.memory(), std::byte{0xaa});
  Context context(stack, [](Transfer from) {
    Body();
    return std::move(from.context);
  });
  Through(of_outermost, [&] { std::move(context).Switch(); });
  ExpectEndAfterBody();
}

TEST(Backtrace, EndsAtTheBottomOfAGuestFiber) {
  for (const auto context : {std::span<std::byte>(guest_memory), {}}) {
    Guest guest(
        [] {
          Body();
          Guest::Suspend();
        },
        context);
    Through(of_outermost, [&] { guest.Run(); });
    ExpectEndAfterBody();
    guest.Finalize();
  }
}

// DumpFibers finds these by name.
#define SITE(name, call)               \
  extern "C" WEFT_OPAQUE void name() { \
    call;                              \
    asm volatile("");                  \
  }

std::string dump;

void Dump() {
  std::ostringstream out;
  DumpFibers(out);
  dump = out.str();
}

SITE(AwaitTexture, this_fiber::Suspend())
SITE(LoadLevel, AwaitTexture())
SITE(AwaitFlip, Guest::Suspend())
SITE(DumpFromHere, Dump())
SITE(RunInner, Fiber(DumpFromHere, {.name = "inner"}).Resume())

// The lines below `heading`, up to the next heading.
std::string Section(const std::string& heading) {
  std::istringstream lines(dump);
  std::string line;
  while (std::getline(lines, line) && line != heading) {
  }
  EXPECT_EQ(line, heading) << dump;
  std::string section;
  while (std::getline(lines, line) && line.starts_with(' ')) section += line;
  return section;
}

bool Shows(const std::string& section, std::string_view first,
           std::string_view then = "") {
  return section.find(then, section.find(first)) != std::string::npos;
}

constexpr char kNoSymbols[] = "the symbolizer finds no code under QEMU";

TEST(DumpFibers, ShowsWhereEachFiberIsParked) {
  if (WEFT_TEST_EMULATED) GTEST_SKIP() << kNoSymbols;
  Fiber parked(LoadLevel, {.name = "parked"});
  parked.Resume();
  Fiber sleeper(LoadLevel, {.name = "sleeper"});
  sleeper.Resume();
  sleeper.Hibernate();
  Guest guest(AwaitFlip, guest_memory);
  guest.Run();
  Dump();
  for (const char* heading :
       {R"(fiber "parked" suspended)", R"(fiber "sleeper" hibernated)"}) {
    EXPECT_TRUE(Shows(Section(heading), "AwaitTexture", "LoadLevel")) << dump;
  }
  EXPECT_TRUE(Shows(Section(R"(guest fiber "guest" suspended)"), "AwaitFlip"));

  // It leaves them as they were.
  const std::string first = dump;
  Dump();
  EXPECT_EQ(dump, first);
  sleeper.Resume();
  EXPECT_TRUE(sleeper.done());
  guest.Finalize();
}

TEST(DumpFibers, GivesARunningFiberOnlyItsOwnFrames) {
  if (WEFT_TEST_EMULATED) GTEST_SKIP() << kNoSymbols;
  Fiber(RunInner, {.name = "outer"}).Resume();
  const std::string inner = Section(R"(fiber "inner" running)");
  EXPECT_TRUE(Shows(inner, "DumpFromHere") && !Shows(inner, "RunInner"))
      << dump;
  const std::string outer = Section(R"(fiber "outer" running)");
  EXPECT_TRUE(Shows(outer, "RunInner") && !Shows(outer, "TestBody")) << dump;
}

TEST(DumpFibers, EscapesNamesAndListsFibersWithoutFrames) {
  const Fiber fresh([] {}, {.name = "two\nlines"});
  Fiber done([] {}, {.name = "over"});
  done.Resume();
  Dump();
  EXPECT_EQ(Section(R"(fiber "two\x0alines" fresh)"), "");
  EXPECT_EQ(Section(R"(fiber "over" done)"), "");
}

}  // namespace
}  // namespace weft::scenarios
