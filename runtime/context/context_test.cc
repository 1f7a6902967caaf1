#include "weft/context.h"

#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "weft/stack.h"

namespace weft {
namespace {

constexpr std::size_t kSize = 128 << 10;

void* Word(std::uintptr_t value) { return reinterpret_cast<void*>(value); }

bool IsOn(const Stack& stack, const void* address) {
  return address >= stack.memory().data() &&
         address < stack.memory().data() + stack.size();
}

template <typename ContextType>
void ExpectWordsTravel() {
  Stack stack(kSize);
  ContextType echo(stack, [](typename ContextType::Transfer from) {
    while (from.data) from = std::move(from.context).Switch(from.data);
    return std::move(from.context);
  });
  // The second is the value that marks a SwitchOnTop.
  for (void* word : {Word(1), Word(0x7e570a7d), Word(~std::uintptr_t{0})}) {
    auto back = std::move(echo).Switch(word);
    EXPECT_EQ(back.data, word);
    EXPECT_TRUE(IsOn(stack, back.context.stack_pointer()));
    echo = std::move(back.context);
  }
  EXPECT_FALSE(std::move(echo).Switch(nullptr).context);
}

TEST(Context, AnyWordTravels) { ExpectWordsTravel<Context>(); }
TEST(SharedFpContext, AnyWordTravels) { ExpectWordsTravel<SharedFpContext>(); }

TEST(Context, BodyMayEndInAThirdContext) {
  Stack first_stack(kSize);
  Stack second_stack(kSize);
  Context home;
  std::string order;
  Context second(second_stack, [&](Transfer from) {
    order += from.context ? "?" : "2";
    return std::move(home);
  });
  Context first(first_stack, [&](Transfer from) {
    order += "1";
    home = std::move(from.context);
    return std::move(second);
  });
  std::move(first).Switch();
  EXPECT_EQ(order, "12");
}

TEST(Context, BodyIsDestroyedOnceWhetherOrNotItEnds) {
  auto token = std::make_shared<int>();
  auto body = [token](Transfer from) {
    return std::move(from.context).Switch().context;
  };
  const auto users = token.use_count();
  {
    Stack stack(kSize);
    Context(stack, body).Switch().context.Switch();
    EXPECT_EQ(token.use_count(), users);
    Context(stack, body).Switch();
    Context fresh(stack, body);
    EXPECT_EQ(token.use_count(), users + 1);
  }
  EXPECT_EQ(token.use_count(), users);
}

TEST(Context, RunsOnCallersMemoryAtAnyAlignment) {
  std::vector<std::byte> memory(kSize);
  for (std::size_t skew = 0; skew < 17; ++skew) {
    Stack stack(memory.data() + skew, memory.size() - 3 * skew);
    struct alignas(64) Wide {
      double value = 1.5;
    } wide;
    std::string text;
    Context(stack, [&text, wide](Transfer from) {
      const void* volatile address = &wide;
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(address) % 64, 0u);
      text = std::to_string(wide.value);
      return std::move(from.context);
    }).Switch();
    EXPECT_EQ(text, "1.500000");
  }
}

TEST(Context, OnTopRunsOnTheTargetAndReplacesItsTransfer) {
  Stack stack(kSize);
  std::vector<void*> seen;
  Context context(stack, [&](Transfer from) {
    seen.push_back(from.data);
    from = std::move(from.context).Switch();
    seen.push_back(from.data);
    return std::move(from.context);
  });
  auto on_top = [&](Transfer from) {
    EXPECT_TRUE(IsOn(stack, __builtin_frame_address(0)));
    EXPECT_EQ(from.data, Word(1));
    return Transfer{std::move(from.context), Word(2)};
  };
  context = std::move(context).SwitchOnTop(on_top, Word(1)).context;
  std::move(context).SwitchOnTop(
      [](Transfer from) { return std::move(from.context); }, Word(3));
  EXPECT_EQ(seen, (std::vector{Word(2), Word(3)}));
}

// WebAssembly has the names of the rounding modes, but only one mode.
#if defined(FE_UPWARD) && !defined(__EMSCRIPTEN__)
template <typename ContextType>
int RoundingAfterVisit() {
  Stack stack(kSize);
  std::fesetround(FE_DOWNWARD);
  ContextType context(stack, [](typename ContextType::Transfer from) {
    EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
    std::fesetround(FE_UPWARD);
    from = std::move(from.context).Switch();
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    return std::move(from.context);
  });
  context = std::move(context).Switch().context;
  const int mode = std::fegetround();
  std::move(context).Switch();
  EXPECT_EQ(std::fegetround(), mode);
  std::fesetround(FE_TONEAREST);
  return mode;
}

TEST(Context, KeepsItsRoundingMode) {
  EXPECT_EQ(RoundingAfterVisit<Context>(), FE_DOWNWARD);
}

TEST(SharedFpContext, SharesTheRoundingMode) {
  EXPECT_EQ(RoundingAfterVisit<SharedFpContext>(), FE_UPWARD);
}
#endif

TEST(CallOnStack, RunsThereAndReturnsValuesAndReferences) {
  Stack stack(kSize);
  EXPECT_TRUE(CallOnStack(
      stack, [&] { return IsOn(stack, __builtin_frame_address(0)); }));
  EXPECT_EQ(*CallOnStack(stack, [] { return std::make_unique<int>(7); }), 7);
  int value = 0;
  EXPECT_EQ(&CallOnStack(stack, [&]() -> int& { return value; }), &value);
}

#ifdef __cpp_exceptions
TEST(CallOnStack, Rethrows) {
  Stack stack(kSize);
  EXPECT_THROW(CallOnStack(stack, [] { throw std::range_error("far"); }),
               std::range_error);
}

TEST(Context, OnTopThrowsIntoTheTarget) {
  Stack stack(kSize);
  Context home;
  bool caught = false;
  Context context(stack, [&](Transfer from) {
    try {
      std::move(from.context).Switch();
    } catch (const std::range_error&) {
      caught = true;
    }
    return std::move(home);
  });
  std::move(context).Switch().context.SwitchOnTop(
      [&](Transfer from) -> Context {
        home = std::move(from.context);
        throw std::range_error("stop");
      });
  EXPECT_TRUE(caught);
}

TEST(Context, HasItsOwnExceptionState) {
  Stack stack(kSize);
  Context context(stack, [](Transfer from) {
    EXPECT_FALSE(std::current_exception());
    try {
      throw 2;
    } catch (int) {
      from = std::move(from.context).Switch();
      EXPECT_THROW(throw, int);
    }
    return std::move(from.context);
  });
  try {
    throw 1.0;
  } catch (double) {
    context = std::move(context).Switch().context;
    EXPECT_THROW(throw, double);
  }
  std::move(context).Switch();
  EXPECT_FALSE(std::current_exception());
}
#endif

}  // namespace
}  // namespace weft
