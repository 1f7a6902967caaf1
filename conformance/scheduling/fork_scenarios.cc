// The list of forks, whose owner uses no fence unless a thief needs one.

#include <atomic>
#include <cstddef>

#include "conformance/scheduling/weak_memory.h"
#include "weft/internal/fork_list.h"

namespace weft::weak_memory {
namespace {

using namespace internal;

// What the system does about a fence on every thread.
enum class Support { kWorks, kFails, kAbsent };

template <Support kSupport>
struct System {
  static constexpr unsigned kOwnerFenceCount = 2;

  static void CompilerFence() {}
  static void Fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }
  static bool CanFenceAllThreads() { return kSupport != Support::kAbsent; }
  static bool FenceAllThreads() {
    if (kSupport == Support::kWorks) weak_memory::FenceAllThreads();
    return kSupport == Support::kWorks;
  }
  static bool AwaitBriefly(const auto& condition) {
    for (unsigned looks = Choose(6); looks > 0; --looks) {
      if (condition()) return true;
    }
    return false;
  }
  static void BackOff(unsigned) { Yield(); }
};

// The owner forks twice around a loop, and two threads steal. Each fork and
// index must run once, and no thief may touch a fork that the owner has left.
template <Support kSupport>
class ForksAndThieves {
 public:
  void Run(int thread) {
    if (thread == 0) {
      Invoke(0, [this] { Invoke(1, [] {}); });
      Invoke(2, [this] { Invoke(3, [this] { Loop(); }); });
    }
    for (int attempt = 0; thread >= 2 && attempt < 3; ++attempt) {
      for (unsigned steps = Choose(12); steps > 0; --steps) Yield();
      list_.Steal([this](Fork& fork, std::size_t begin, std::size_t end) {
        while (begin < end) ++runs_[static_cast<Work&>(fork).first + begin++];
      });
    }
  }

  void Check() const {
    for (const int count : runs_) Expect(count == 1);
  }

 private:
  static constexpr std::size_t kForks = 4, kIndices = 4;

  struct Work : LoopFork {
    std::size_t first = 0;  // In `runs_`.
  };

  void Invoke(std::size_t number, const auto& first_half) {
    Work work;
    work.first = number;
    list_.Push(work);
    first_half();
    if (list_.Pop(work)) ++runs_[number];
    Reuse(work);
  }

  void Loop() {
    Work loop;
    loop.is_loop = true;
    loop.first = kForks;
    loop.claimed.store(1, std::memory_order_relaxed);
    loop.end.store(kIndices, std::memory_order_relaxed);
    list_.Push(loop);
    std::size_t next = 0;
    do {
      ++runs_[kForks + next++];
      // As around a wait.
      if (Choose(4) == 0) list_.Restore(list_.RemoveAll());
    } while (next < kIndices && next < list_.Claim(loop, next + 1));
    list_.Pop(loop);
    Reuse(loop);
  }

  BasicForkList<System<kSupport>> list_;
  int runs_[kForks + kIndices] = {};
};

const bool kHasForks =
    Add<ForksAndThieves<Support::kWorks>>("forks") &&
    Add<ForksAndThieves<Support::kFails>>("forks_when_the_fence_fails") &&
    Add<ForksAndThieves<Support::kAbsent>>("forks_with_owner_fences");

}  // namespace
}  // namespace weft::weak_memory
