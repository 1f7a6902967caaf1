// Connects instrumented code to Relacy: PROGRAM SCENARIO EXECUTIONS
// [PROTECTION]
//
// The link sends each call of a function NAME to __wrap_NAME, if that is here.

#include "conformance/scheduling/weak_memory.h"

#include <link.h>
#include <sys/single_threaded.h>
#include <time.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <optional>
#include <span>
#include <sstream>
#include <string_view>
#include <utility>

// Relacy's headers redefine `new`, `errno` and more, so these come first.
namespace {
constexpr int kTimedOut = ETIMEDOUT;
}
#include <relacy/relacy.hpp>
#undef new
#undef delete

namespace weft::weak_memory {
namespace {

using Word = std::uint64_t;

// What Relacy knows about the object that starts at one address.
struct Shadow {
  const void* address = nullptr;
  rl::var_data* plain = nullptr;
  // Holds the difference from `initial`, because it starts at zero.
  std::optional<rl::generic_atomic<Word, true>> atomic;
  Word initial = 0;
  std::optional<rl::mutex> mutex;
  std::optional<rl::condition_variable> condition;
};

// Not on the heap, which Relacy takes over.
constexpr std::size_t kMostShadows = 1 << 14;
alignas(Shadow) std::byte shadow_memory[kMostShadows][sizeof(Shadow)];
Shadow* table[4 * kMostShadows];
Shadow** slots_in_use[kMostShadows];
std::size_t shadow_count = 0;

// What a scenario allocates. No address is used twice in one execution.
constexpr std::size_t kBlock = 64;
alignas(kBlock) char heap[1 << 18];
bool freed[sizeof heap / kBlock];
std::size_t heap_used = 0;

Scenario scenarios[32];
std::size_t scenario_count = 0;
const Scenario* chosen = nullptr;
int removed = -1;
bool is_running = false;
std::int64_t nanoseconds = 0;

Shadow& ShadowOf(const volatile void* object) {
  const void* address = const_cast<const void*>(object);
  std::size_t index = reinterpret_cast<std::uintptr_t>(address) * 40503;
  for (;; ++index) {
    Shadow*& slot = table[index % std::size(table)];
    if (!slot) {
      Expect(shadow_count < kMostShadows);
      slot = new (shadow_memory[shadow_count])
          Shadow{.address = address, .plain = rl::ctx().var_ctor()};
      slots_in_use[shadow_count++] = &slot;
    }
    if (slot->address == address) return *slot;
  }
}

// Relacy's threads are fibers of one real thread, so they take turns with its
// thread-local variables.
class ThreadLocals {
 public:
  void Find() {
    dl_iterate_phdr(
        [](dl_phdr_info* program, std::size_t, void* self) {
          for (const auto& part :
               std::span(program->dlpi_phdr, program->dlpi_phnum)) {
            if (part.p_type != PT_TLS) continue;
            *static_cast<std::span<char>*>(self) = {
                static_cast<char*>(program->dlpi_tls_data), part.p_memsz};
          }
          return 1;
        },
        &live_);
    if (live_.size() > sizeof initial_) std::abort();
    std::ranges::copy(live_, initial_);
  }

  void Reset() {
    for (auto& copy : saved_) std::ranges::copy(initial_, copy);
    std::copy_n(initial_, live_.size(), live_.data());
  }

  void SwitchTo(unsigned thread) {
    if (thread == owner_) return;
    std::ranges::copy(live_, saved_[std::exchange(owner_, thread)]);
    std::copy_n(saved_[thread], live_.size(), live_.data());
  }

  bool Hold(const volatile void* address) const {
    return address >= live_.data() && address < live_.data() + live_.size();
  }

 private:
  std::span<char> live_;
  char initial_[256], saved_[kThreads][256];
  unsigned owner_ = 0;
} thread_locals;

// Lasts as long as a call into Relacy, in which other threads may have run. A
// history shows the caller's address as a line, for addr2line to look up.
struct Caller : rl::debug_info {
  explicit Caller(void* next)
      : debug_info("", "code", reinterpret_cast<std::uintptr_t>(next) - 1) {}
  ~Caller() {
    if (is_running) thread_locals.SwitchTo(rl::thread_index());
  }
};
#define CALLER Caller(__builtin_return_address(0))

bool IsInHeap(const volatile void* address) {
  return address >= heap && address < std::end(heap);
}
bool& IsFreed(const volatile void* address) {
  return freed[(static_cast<const volatile char*>(address) - heap) / kBlock];
}

void Access(const volatile void* address, bool is_write,
            const rl::debug_info& caller) {
  if (!is_running || thread_locals.Hold(address)) return;
  if (IsInHeap(address) && IsFreed(address)) {
    rl::ctx().fail_test("freed memory", rl::test_result_access_to_freed_memory,
                        caller);
  }
  Shadow& shadow = ShadowOf(address);
  rl::thread_info_base& thread = *rl::ctx().threadx_;
  if (!(is_write ? shadow.plain->store(thread) : shadow.plain->load(thread))) {
    rl::ctx().fail_test("data race", rl::test_result_data_race, caller);
  }
  if (is_write) shadow.atomic.reset();
}

// Relacy switches threads at random, so none gets far ahead of another. Faults
// that need one to be preempted for a while would be missed without this.
void SometimesStall() {
  if (Choose(12) != 0) return;
  for (unsigned steps = 1U << Choose(8); steps > 0; --steps) rl::ctx().sched();
}

rl::memory_order OrderOf(int order) {
  constexpr rl::memory_order kOrders[] = {rl::mo_relaxed, rl::mo_consume,
                                          rl::mo_acquire, rl::mo_release,
                                          rl::mo_acq_rel, rl::mo_seq_cst};
  return kOrders[order];
}

// One operation on an atomic. Memory always holds its latest value.
template <typename T>
class Atomic {
 public:
  Atomic(const volatile T* address, const rl::debug_info& caller)
      : address_(const_cast<T*>(address)),
        shadow_(ShadowOf(address)),
        caller_(caller) {
    SometimesStall();
    Access(address_, false, caller_);
    // It may have been constructed anew by code that is not instrumented.
    if (!shadow_.atomic ||
        ValueOf(shadow_.atomic->debug_value()) != *address_) {
      shadow_.atomic.emplace();
      shadow_.initial = *address_;
    }
  }
  ~Atomic() { *address_ = ValueOf(shadow_.atomic->debug_value()); }

  T Load(int order) {
    return ValueOf(shadow_.atomic->load(OrderOf(order), caller_));
  }
  void Store(T value, int order) {
    shadow_.atomic->store(WordOf(value), OrderOf(order), caller_);
  }
  bool CompareExchange(T& expected, T value, int order) {
    Word seen = WordOf(expected);
    const bool is_done = shadow_.atomic->compare_exchange_strong(
        seen, WordOf(value), OrderOf(order), caller_);
    expected = ValueOf(seen);
    return is_done;
  }
  template <typename Change>
  T Update(int order, Change change) {
    T seen = *address_;
    while (!CompareExchange(seen, static_cast<T>(change(seen)), order)) {
    }
    return seen;
  }

 private:
  T ValueOf(Word word) const { return static_cast<T>(word + shadow_.initial); }
  Word WordOf(T value) const { return value - shadow_.initial; }

  T* const address_;
  Shadow& shadow_;
  const rl::debug_info caller_;
};

template <typename T>
T& Made(std::optional<T>& object) {
  return object ? *object : object.emplace();
}

struct Suite : rl::test_suite<Suite, kThreads> {
  void before() {
    // An execution that fails leaves its shadows behind.
    while (shadow_count > 0) *slots_in_use[--shadow_count] = nullptr;
    nanoseconds = 1'000'000'000;
    heap_used = 0;
    std::ranges::fill(freed, false);
    thread_locals.Reset();
    is_running = true;
    chosen->begin();
  }
  void thread(unsigned index) {
    thread_locals.SwitchTo(index);
    chosen->run(static_cast<int>(index));
  }
  void after() {
    chosen->end();
    is_running = false;
    for (std::size_t i = 0; i < shadow_count; ++i) {
      rl::ctx().var_dtor((*slots_in_use[i])->plain);
      (*slots_in_use[i])->~Shadow();
    }
  }
};

}  // namespace

void Expect(bool condition, const char* file, int line) {
  if (condition) return;
  rl::ctx().fail_test("Expect", rl::test_result_user_assert_failed,
                      rl::debug_info("", file, line));
}

unsigned Choose(unsigned count) { return rl::rand(count); }
void Yield() { rl::yield(1, CALLER); }
void FenceAllThreads() { rl::systemwide_fence(CALLER); }
bool IsRemoved(int protection) { return protection == removed; }

bool Add(const Scenario& scenario) {
  scenarios[scenario_count++] = scenario;
  return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
extern "C" {

#define PLAIN(size)                                               \
  void __tsan_read##size(void* at) { Access(at, false, CALLER); } \
  void __tsan_write##size(void* at) { Access(at, true, CALLER); }
PLAIN(1);
PLAIN(2);
PLAIN(4);
PLAIN(8);
PLAIN(16);

void __tsan_read_range(char* at, std::size_t size) {
  while (size > 0) Access(at + --size, false, CALLER);
}
void __tsan_write_range(char* at, std::size_t size) {
  while (size > 0) Access(at + --size, true, CALLER);
}
void __tsan_vptr_update(void** at, void* value) {
  Access(at, *at != value, CALLER);
}
void __tsan_init() {}

#define UPDATE(bits, T, name, result)                                       \
  T __tsan_atomic##bits##_##name(volatile T* at, T value, int order) {      \
    return Atomic(at, CALLER).Update(order, [&](T old) { return result; }); \
  }
#define COMPARE(bits, T, strength)                                      \
  bool __tsan_atomic##bits##_compare_exchange_##strength(               \
      volatile T* at, T* expected, T value, int order, int) {           \
    return Atomic(at, CALLER).CompareExchange(*expected, value, order); \
  }
#define ATOMIC(bits, T)                                                  \
  T __tsan_atomic##bits##_load(const volatile T* at, int order) {        \
    return Atomic(at, CALLER).Load(order);                               \
  }                                                                      \
  void __tsan_atomic##bits##_store(volatile T* at, T value, int order) { \
    Atomic(at, CALLER).Store(value, order);                              \
  }                                                                      \
  UPDATE(bits, T, exchange, value)                                       \
  UPDATE(bits, T, fetch_add, old + value)                                \
  UPDATE(bits, T, fetch_sub, old - value)                                \
  UPDATE(bits, T, fetch_and, old& value)                                 \
  UPDATE(bits, T, fetch_or, old | value)                                 \
  COMPARE(bits, T, strong)                                               \
  COMPARE(bits, T, weak)
ATOMIC(8, std::uint8_t)
ATOMIC(16, std::uint16_t)
ATOMIC(32, std::uint32_t)
ATOMIC(64, std::uint64_t)

void __tsan_atomic_thread_fence(int order) {
  if (order != 0) rl::atomic_thread_fence(OrderOf(order), CALLER);
}
void __tsan_atomic_signal_fence(int) {}

// operator new and operator delete, which counts as a write.
void* __wrap__Znwm(std::size_t size) {
  if (!is_running) return ::operator new(size);
  heap_used += (size + kBlock - 1) / kBlock * kBlock;
  Expect(heap_used <= sizeof heap);
  return std::end(heap) - heap_used;
}
void __wrap__ZdlPvm(char* at, std::size_t size) {
  if (!IsInHeap(at)) return ::operator delete(at);
  for (std::size_t i = 0; i < shadow_count; ++i) {
    const void* address = (*slots_in_use[i])->address;
    if (address >= at && address < at + size) Access(address, true, CALLER);
  }
  for (std::size_t i = 0; i < size; i += kBlock) IsFreed(at + i) = true;
}

// Their aligned forms, and those for arrays, whose size is not given.
void* __wrap__ZnwmSt11align_val_t(std::size_t size) {
  return __wrap__Znwm(size);
}
void __wrap__ZdlPvmSt11align_val_t(char* at, std::size_t size) {
  __wrap__ZdlPvm(at, size);
}
void* __wrap__ZnamRKSt9nothrow_t(std::size_t size) {
  return __wrap__Znwm(size);
}
void __wrap__ZdaPv(char* at) { __wrap__ZdlPvm(at, 1); }

int* __wrap___errno_location() {
  static thread_local int value = 0;
  return &value;
}

int __wrap_pthread_mutex_lock(void* mutex) {
  SometimesStall();
  Made(ShadowOf(mutex).mutex).lock(CALLER);
  return 0;
}
int __wrap_pthread_mutex_unlock(void* mutex) {
  Made(ShadowOf(mutex).mutex).unlock(CALLER);
  return 0;
}

// std::condition_variable::wait. A unique_lock begins with its mutex's address.
void __wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(
    void* condition, void** lock) {
  Made(ShadowOf(condition).condition).wait(*ShadowOf(*lock).mutex, CALLER);
}
int __wrap_pthread_cond_clockwait(void* condition, void* mutex, int,
                                  const timespec* deadline) {
  auto& shadow = Made(ShadowOf(condition).condition);
  if (shadow.wait_for(*ShadowOf(mutex).mutex, 0, CALLER)) return 0;
  nanoseconds = std::max<std::int64_t>(
      nanoseconds, deadline->tv_sec * 1'000'000'000 + deadline->tv_nsec);
  return kTimedOut;
}
void __wrap__ZNSt18condition_variable10notify_oneEv(void* condition) {
  Made(ShadowOf(condition).condition).notify_one(CALLER);
}

// steady_clock::now. Each look takes a microsecond.
std::int64_t __wrap__ZNSt6chrono3_V212steady_clock3nowEv() {
  return nanoseconds += 1000;
}

std::uintptr_t __wrap_pthread_self() { return 1 + rl::thread_index(); }

// A futex may return at any time, so all three just let other threads run.
#define YIELDS(name)      \
  long name() {           \
    rl::yield(1, CALLER); \
    return 0;             \
  }
YIELDS(__wrap_sched_yield)
YIELDS(__wrap_nanosleep)
YIELDS(__wrap_syscall)

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

}  // namespace weft::weak_memory

int main(int count, char** arguments) {
  using namespace weft::weak_memory;
  for (std::size_t i = 0; i < scenario_count; ++i) {
    if (count == 1) std::cout << scenarios[i].name << '\n';
    if (count > 2 && scenarios[i].name == std::string_view(arguments[1])) {
      chosen = &scenarios[i];
    }
  }
  if (!chosen) return count == 1 ? 0 : 2;
  if (count > 3) removed = std::atoi(arguments[3]);
  // The standard library leaves out steps while it knows of only one thread.
  __libc_single_threaded = 0;
  thread_locals.Find();
  rl::test_params parameters;
  parameters.iteration_count = std::atoi(arguments[2]);
  parameters.execution_depth_limit = 200'000;
  // Only a true fault is worth the repeat in which simulate prints its history.
  using Scheduler = rl::random_scheduler<kThreads>;
  rl::ostringstream unused;
  const bool passed =
      removed < 0 ? rl::simulate<Suite>(parameters)
                  : rl::run_test<Suite, Scheduler>(parameters, unused, false) ==
                        rl::test_result_success;
  std::cout << "result: " << rl::test_result_str(parameters.test_result)
            << " after " << parameters.stop_iteration << " executions"
            << std::endl;
  std::_Exit(passed ? 0 : 1);
}
