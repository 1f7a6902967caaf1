// Contexts that change threads.

#include <atomic>
#include <thread>

#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "weft/arch/arch.h"

namespace weft::abi {

WEFT_DECLARE_THREAD_LOCAL(void*, Word, weft_abi_test_word)
WEFT_DEFINE_THREAD_LOCAL(void*, weft_abi_test_word, nullptr)

namespace {

WEFT_OPAQUE void* AddressOfThreadLocal() {
  thread_local int local;
  void* volatile address = &local;
  return address;
}

ABI_TEST(AMigratedContextSeesItsNewThread) {
  ForEachMixture([](Forms forms) {
    static void* expected;
    Pair pair(forms, [](Pair& self) {
      // Two reads in one function, which a compiler would like to merge.
      const void* before = Word();
      self.ToMain();
      ABI_CHECK(Word() != before);
      ABI_CHECK(Word() == expected);
      ABI_CHECK(AddressOfThreadLocal() == expected);
    });
    const auto resume = [](void* argument) {
      expected = AddressOfThreadLocal();
      Word() = expected;
      return static_cast<Pair*>(argument)->ToPeer();
    };
    resume(&pair);
    std::thread(resume, &pair).join();
    resume(&pair);
  });
}

constexpr int kHops = 2000;

struct Relay {
  PassFunction pass;
  void* traveler = nullptr;  // Its frame, which either thread may take.
  std::atomic<int> hops = 0;
};

void Travel(void* /*data*/, void* from, void* argument) {
  auto& relay = *static_cast<Relay*>(argument);
  for (int hop = 0;; ++hop) {
    ABI_CHECK(relay.hops++ == hop);
    relay.pass(&relay.traveler, &from, nullptr);
  }
}

void* TakeTurns(void* argument) {
  auto& relay = *static_cast<Relay*>(argument);
  const std::atomic_ref<void*> traveler(relay.traveler);
  while (relay.hops < kHops) {
    if (void* frame = traveler.exchange(nullptr, std::memory_order_acquire)) {
      arch::Switch<arch::Fp::kKept>(frame, nullptr);
    }
    std::this_thread::yield();
  }
  return nullptr;
}

ABI_TEST(APublishedFrameCanBeResumedAtOnce) {
  for (const Form form : {Form::kInlinePublishing, Form::kOutOfLine}) {
    Relay relay = {PassBy(form)};
    relay.traveler = arch::Prime(FreshStack(), Travel, &relay,
                                 arch::kDefaultFpControl, nullptr);
    std::thread other(TakeTurns, &relay);
    TakeTurns(&relay);
    other.join();
  }
}

}  // namespace
}  // namespace weft::abi
