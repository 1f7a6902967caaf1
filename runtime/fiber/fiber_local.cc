#include "weft/fiber_local.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/base/no_destructor.h"
#include "runtime/base/process.h"
#include "runtime/fiber/other_copies.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {
namespace {

// Hands out keys: an index in the low half, and above it how often that index
// has been used. Reusing indices keeps the tables as short as the number of
// live variables.
class Keys {
 public:
  Keys() {
    const auto unlock = [] { Get().mutex_.unlock(); };
    os::AroundFork([] { Get().mutex_.lock(); }, unlock, unlock);
  }

  static Keys& Get() {
    static weft::internal::NoDestructor<Keys> keys;
    return *keys;
  }

  std::uint64_t Assign(std::atomic<std::uint64_t>& key, std::uint64_t unused) {
    const std::lock_guard lock(mutex_);
    if (key.load() != unused) return key.load();
    if (free_.empty()) {
      // Release must not allocate.
      free_.reserve(std::bit_ceil(next_index_ + 1));
      free_.push_back(next_index_++);
    }
    key.store(free_.back() + kOneUse);
    free_.pop_back();
    return key.load();
  }

  void Release(std::uint64_t key) {
    const std::lock_guard lock(mutex_);
    // An index whose count would wrap is retired.
    if (key + kOneUse > key) free_.push_back(key);
  }

 private:
  static constexpr std::uint64_t kOneUse = std::uint64_t{1} << 32;
  std::mutex mutex_;
  std::vector<std::uint64_t> free_;
  std::uint32_t next_index_ = 0;
};

// The destructor may use other variables and so move the table.
void Empty(LocalSlot& slot) {
  const LocalSlot old = std::exchange(slot, {});
  if (old.key != 0) old.destroy(old.value);
}

// A hook runs after the thread's thread_local destructors, which may use
// values. The main thread's values end with their variables instead.
void DestroyLocalsAtThreadExit(FiberRecord& thread) {
  struct Hook : os::ThreadExitHook {
    FiberRecord* record;
  };
  const auto run = [](os::ThreadExitHook* self) noexcept {
    const std::unique_ptr<Hook> owned(static_cast<Hook*>(self));
    DestroyLocals(*owned->record);
  };
  auto* hook = new Hook{{run, nullptr}, &thread};
  if (!os::AtThreadExit(hook)) delete hook;
}

void Grow(FiberRecord& fiber, std::uint32_t index) {
  const std::uint32_t count =
      std::bit_ceil(std::max<std::uint32_t>(index + 1, 4));
  if (fiber.kind == FiberKind::kThread && !fiber.locals)
    DestroyLocalsAtThreadExit(fiber);
  auto* slots = new LocalSlot[count]();
  std::copy_n(fiber.locals, fiber.local_count, slots);
  delete[] std::exchange(fiber.locals, slots);
  fiber.local_count = count;
}

}  // namespace

UntypedLocal::~UntypedLocal() {
  // Not Find: a program may well exit after a longjmp out of a fiber.
  if (const LocalSlot* slot =
          RunningSlot() ? FindIn(*RunningSlot()) : nullptr) {
    Empty(const_cast<LocalSlot&>(*slot));
  }
  if (const std::uint64_t key = key_.exchange(kUnused); key != kUnused) {
    Keys::Get().Release(key);
  }
}

const LocalSlot* UntypedLocal::Find() const noexcept {
  RequireCallerOnRunningFiber();
  return RunningSlot() ? FindIn(*RunningSlot()) : nullptr;
}

void* UntypedLocal::FindOrCreate(void* (*create)(),
                                 void (*destroy)(void*) noexcept) const {
  if (const LocalSlot* slot = Find()) return slot->value;
  static constinit std::atomic<std::uint64_t> births = 0;
  std::uint64_t key = key_.load();
  if (key == kUnused) key = Keys::Get().Assign(key_, kUnused);
  const auto index = static_cast<std::uint32_t>(key);

  FiberRecord& fiber = Running();
  // All the fibers of another copy would share the value of their thread.
  if (fiber.kind == FiberKind::kThread) RefuseFiberOfAnotherCopy();
  if (index >= fiber.local_count) Grow(fiber, index);
  Empty(fiber.locals[index]);  // What a destroyed variable left.
  if (const LocalSlot* slot = Find()) return slot->value;
  void* value = create();
  fiber.locals[index] = {key, value, destroy,
                         births.fetch_add(1, std::memory_order_relaxed)};
  return value;
}

void DestroyLocals(FiberRecord& fiber) noexcept {
  // A destructor may build further values, which the next round finds.
  for (;;) {
    std::vector<std::pair<std::uint64_t, std::uint32_t>> by_birth;
    for (std::uint32_t index = 0; index < fiber.local_count; ++index) {
      const LocalSlot& slot = fiber.locals[index];
      if (slot.key != 0) by_birth.emplace_back(slot.birth, index);
    }
    if (by_birth.empty()) break;
    std::sort(by_birth.rbegin(), by_birth.rend());
    for (const auto& [birth, index] : by_birth) Empty(fiber.locals[index]);
  }
  fiber.local_count = 0;
  delete[] std::exchange(fiber.locals, nullptr);
}

}  // namespace weft::internal
