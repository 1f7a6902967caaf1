// Stands in for the functions behind the standard library's locks, so that the
// scheduler knows when a task holds one. A program's definitions take the place
// of a shared library's, also in the calls that its other libraries make.

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "runtime/wait/thread_locks.h"
#include "weft/arch/attributes.h"

// A link names this, to take the file from its archive.
extern "C" [[gnu::visibility("default")]] const char weft_lock_check = 0;

namespace weft::lock_check {

using internal::ThreadLock;

// Weak, so that this links with either form of Weft, in any order.
WEFT_OPTIONAL_FUNCTION(void, CountInScheduler, "weft_count_thread_lock",
                       ThreadLock kind, int change);

namespace {

void Count(ThreadLock kind, int change) {
  if (CountInScheduler) CountInScheduler(kind, change);
}

// Each of these gives a function that makes a call, and counts what it did.

constexpr auto TakesIfZero(ThreadLock kind) {
  return [kind](auto call) {
    const int error = call();
    if (error == 0 || error == EOWNERDEAD) Count(kind, 1);
    return error;
  };
}

constexpr auto TakesIfTrue(ThreadLock kind) {
  return [kind](auto call) {
    const auto is_taken = call();
    if (is_taken) Count(kind, 1);
    return is_taken;
  };
}

constexpr auto Takes(ThreadLock kind) {
  return [kind](auto call) {
    call();
    Count(kind, 1);
  };
}

constexpr auto ReleasesIfZero(ThreadLock kind) {
  return [kind](auto call) {
    const int error = call();
    if (error == 0) Count(kind, -1);
    return error;
  };
}

constexpr auto Releases(ThreadLock kind) {
  return [kind](auto call) {
    call();
    Count(kind, -1);
  };
}

constexpr auto HoldsDuring(ThreadLock kind) {
  return [kind](auto call) {
    const struct Held {
      ~Held() { Count(kind, -1); }
      ThreadLock kind;
    } held = {kind};
    Count(kind, 1);
    return call();
  };
}

// The function that the program would call without this file.
void* FindNext(const char* symbol, std::atomic<void*>& known) {
  if (void* function = known.load(std::memory_order_relaxed)) return function;
  void* function = dlsym(RTLD_NEXT, symbol);
  if (!function) {
    std::fprintf(stderr,
                 "weft: the lock check cannot find %s: it needs the C and C++ "
                 "libraries to be shared ones\n",
                 symbol);
    std::abort();
  }
  known.store(function, std::memory_order_relaxed);
  return function;
}

}  // namespace

// Defines `symbol` to count as `effect` says. A sanitizer that is linked into
// the program has its own stand-in under a second name, and must see the call.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators.
#define WEFT_REPLACE(name, symbol, effect, result, parameters, arguments) \
  [[gnu::weak]] result name##InSanitizer parameters __asm__(              \
      "__interceptor_" symbol);                                           \
  [[gnu::visibility("default")]] result name parameters __asm__(symbol);  \
  result name parameters {                                                \
    static constinit std::atomic<void*> known = nullptr;                  \
    auto* next = name##InSanitizer;                                       \
    if (!next)                                                            \
      next = reinterpret_cast<decltype(next)>(FindNext(symbol, known));   \
    return effect([&] { return next arguments; });                        \
  }
#define WEFT_REPLACE_PLAIN(name, symbol, effect, result) \
  WEFT_REPLACE(name, symbol, effect, result, (void* lock), (lock))
// NOLINTEND(bugprone-macro-parentheses)

// The three ways to take a POSIX lock with a limit, and the one without.
#define WEFT_REPLACE_TAKING(name, prefix, verb, kind)                      \
  WEFT_REPLACE_PLAIN(name, prefix verb, TakesIfZero(kind), int)            \
  WEFT_REPLACE_PLAIN(Try##name, prefix "try" verb, TakesIfZero(kind), int) \
  WEFT_REPLACE(Timed##name, prefix "timed" verb, TakesIfZero(kind), int,   \
               (void* lock, const void* time), (lock, time))               \
  WEFT_REPLACE(Clocked##name, prefix "clock" verb, TakesIfZero(kind), int, \
               (void* lock, int clock, const void* time), (lock, clock, time))

using enum ThreadLock;

WEFT_REPLACE_TAKING(Lock, "pthread_mutex_", "lock", kMutex)
WEFT_REPLACE_PLAIN(Unlock, "pthread_mutex_unlock", ReleasesIfZero(kMutex), int)
WEFT_REPLACE_TAKING(ReadLock, "pthread_rwlock_", "rdlock", kSharedMutex)
WEFT_REPLACE_TAKING(WriteLock, "pthread_rwlock_", "wrlock", kSharedMutex)
WEFT_REPLACE_PLAIN(UnlockEither, "pthread_rwlock_unlock",
                   ReleasesIfZero(kSharedMutex), int)
WEFT_REPLACE(Once, "pthread_once", HoldsDuring(kOnce), int,
             (void* flag, void (*function)()), (flag, function))

// Compilers call these around a static's initializer. Clang's ThreadSanitizer
// defines them too, in a way that cannot be replaced.
[[gnu::weak]] int BeginStatic(void*) __asm__("__cxa_guard_acquire");
[[gnu::weak]] void EndStatic(void*) __asm__("__cxa_guard_release");
[[gnu::weak]] void AbortStatic(void*) __asm__("__cxa_guard_abort");
WEFT_REPLACE_PLAIN(BeginStatic, "__cxa_guard_acquire", TakesIfTrue(kStatic),
                   int)
WEFT_REPLACE_PLAIN(EndStatic, "__cxa_guard_release", Releases(kStatic), void)
WEFT_REPLACE_PLAIN(AbortStatic, "__cxa_guard_abort", Releases(kStatic), void)

// libc++ makes these of a mutex that it holds only for a moment.
#define WEFT_SHARED_MUTEX(member) "_ZNSt3__119__shared_mutex_base" member "Ev"
WEFT_REPLACE_PLAIN(LockAlone, WEFT_SHARED_MUTEX("4lock"), Takes(kSharedMutex),
                   void)
WEFT_REPLACE_PLAIN(TryLockAlone, WEFT_SHARED_MUTEX("8try_lock"),
                   TakesIfTrue(kSharedMutex), bool)
WEFT_REPLACE_PLAIN(UnlockAlone, WEFT_SHARED_MUTEX("6unlock"),
                   Releases(kSharedMutex), void)
WEFT_REPLACE_PLAIN(LockShared, WEFT_SHARED_MUTEX("11lock_shared"),
                   Takes(kSharedMutex), void)
WEFT_REPLACE_PLAIN(TryLockShared, WEFT_SHARED_MUTEX("15try_lock_shared"),
                   TakesIfTrue(kSharedMutex), bool)
WEFT_REPLACE_PLAIN(UnlockShared, WEFT_SHARED_MUTEX("13unlock_shared"),
                   Releases(kSharedMutex), void)
WEFT_REPLACE(CallOnce, "_ZNSt3__111__call_onceERVmPvPFvS2_E",
             HoldsDuring(kOnce), void,
             (void* flag, void* argument, void (*function)(void*)),
             (flag, argument, function))

}  // namespace weft::lock_check
