// Makes a given number of round trips, for instructions.py to count.
//   ping_pong kept|shared|boost ROUNDS

#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "weft/context.h"
#include "weft/stack.h"

// Debian's package of the library does not hold its headers.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
struct transfer_t {
  void* context;
  void* data;
};
transfer_t jump_fcontext(void* to, void* data);
void* make_fcontext(void* top, std::size_t size, void (*entry)(transfer_t));
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr std::size_t kStackBytes = 64 << 10;

template <typename Context>
[[gnu::noinline]] void PlayWeft(int rounds) {
  weft::Stack stack(kStackBytes);
  Context context(stack, [](typename Context::Transfer from) -> Context {
    for (;;) from = std::move(from.context).Switch();
  });
  while (rounds-- > 0) context = std::move(context).Switch().context;
}

[[gnu::noinline]] void PlayBoost(int rounds) {
  alignas(16) static std::byte stack[kStackBytes];
  void* context =
      make_fcontext(stack + kStackBytes, kStackBytes, [](transfer_t from) {
        for (;;) from = jump_fcontext(from.context, nullptr);
      });
  while (rounds-- > 0) context = jump_fcontext(context, nullptr).context;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view player = argc == 3 ? argv[1] : "";
  const auto play = player == "kept"     ? PlayWeft<weft::Context>
                    : player == "shared" ? PlayWeft<weft::SharedFpContext>
                    : player == "boost"  ? PlayBoost
                                         : nullptr;
  if (!play) return EXIT_FAILURE;
  play(static_cast<int>(std::strtol(argv[2], nullptr, 10)));
}
