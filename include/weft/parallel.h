// Fork-join: calls and loops that spread over a scheduler's workers.
//
//   weft::ParallelInvoke(pool, [&] { Sort(left); }, [&] { Sort(right); });
//   weft::ParallelFor(pool, 0, count, [&](std::size_t i) { Shade(i); });
//   int sum = weft::ParallelReduce(pool, 0, 100, 0, Square, std::plus());
//
// From any task or thread. There is no grain size: work that no idle worker
// takes is a plain call, so it pays to divide as finely as the problem allows.
//
// A body may nest these calls, wait for anything, and throw. A call returns, or
// throws the first exception, once every body that began has ended.
//
// Each has a form with a WaitLimit. No body begins once that is reached.

#ifndef WEFT_PARALLEL_H_
#define WEFT_PARALLEL_H_

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/fatal.h"
#include "weft/internal/fork_join.h"
#include "weft/scheduler.h"   // IWYU pragma: export
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

template <typename T>
struct Reduced {
  WaitStatus status;
  std::optional<T> value;  // Present exactly if the status is kOk.

  explicit operator bool() const noexcept { return value.has_value(); }
};

namespace internal {

// These two decide whether a body may begin.
struct NoLimit {
  static constexpr bool Admits() noexcept { return true; }
};

class BodyLimit {
 public:
  explicit BodyLimit(const WaitLimit& limit) noexcept : limit_(limit) {}

  bool Admits() noexcept {
    const WaitStatus reached = limit_.Check();
    if (reached != WaitStatus::kOk) status_ = reached;
    return reached == WaitStatus::kOk;
  }
  // kOk unless a body was left out.
  WaitStatus status() const noexcept { return status_; }

 private:
  const WaitLimit& limit_;
  std::atomic<WaitStatus> status_ = WaitStatus::kOk;
};

template <typename Index>
struct IndexRange {
  template <typename Begin, typename End>
  IndexRange(Begin begin, End end) noexcept : first(static_cast<Index>(begin)) {
    if (std::cmp_greater_equal(+begin, +end)) return;
    using Unsigned = std::make_unsigned_t<Index>;
    const auto length = static_cast<Unsigned>(static_cast<Unsigned>(end) -
                                              static_cast<Unsigned>(first));
    if (std::cmp_not_equal(+first, +begin) ||
        !std::in_range<std::size_t>(length)) {
      Die("a parallel loop has a negative begin with an unsigned end, or more "
          "indices than std::size_t can count");
    }
    count = static_cast<std::size_t>(length);
  }

  Index first;
  std::size_t count = 0;
};

template <typename Begin, typename End>
IndexRange(Begin, End) -> IndexRange<std::common_type_t<Begin, End>>;

template <typename First, typename... Rest>
WEFT_ALWAYS_INLINE void InvokeAll(Scheduler& pool, First& first, Rest&... rest);

template <typename... Functions>
WEFT_NOINLINE void InvokeOnPool(Scheduler& pool, Functions&... functions) {
  RunJob(pool, 1, [&](Job&, std::size_t, std::size_t) {
    InvokeAll(pool, functions...);
  });
}

template <typename First, typename... Rest>
WEFT_ALWAYS_INLINE void InvokeAll(Scheduler& pool, First& first,
                                  Rest&... rest) {
  ForkingWorker* worker = WorkerForForks(pool);
  if (!worker) [[unlikely]] {
    InvokeOnPool(pool, first, rest...);
  } else if constexpr (sizeof...(Rest) == 0) {
    std::invoke(first);
  } else if constexpr (sizeof...(Rest) == 1) {
    ForkAndJoin(*worker, first, rest...);
  } else {
    auto others = [&] { InvokeAll(pool, rest...); };
    ForkAndJoin(*worker, first, others);
  }
}

template <typename Limit, typename Index, typename Body>
void ForEachIndex(Scheduler& pool, Limit& limit, IndexRange<Index> range,
                  Body& body) {
  RunJob(pool, range.count, [&](Job& job, std::size_t begin, std::size_t end) {
    VisitRange(job, range.first, begin, end,
               [&limit, &body](Index index) WEFT_INLINE_LAMBDA {
                 if (!limit.Admits()) return false;
                 std::invoke(body, std::as_const(index));
                 return true;
               });
  });
}

template <typename Limit, typename Index, typename T, typename Map,
          typename Combine>
T Reduce(Scheduler& pool, Limit& limit, IndexRange<Index> range,
         const T& identity, Map& map, Combine& combine) {
  using Mapped = std::invoke_result_t<Map&, const Index&>;
  if constexpr (std::is_arithmetic_v<T> &&
                std::is_arithmetic_v<std::decay_t<Mapped>>) {
    static_assert(std::same_as<std::common_type_t<T, Mapped>, T>,
                  "ParallelReduce keeps its result in the type of `identity`, "
                  "which is too narrow: write 0.0 or 0L, say, for 0");
  }
  // The result of the part that begins the range, and of each later one.
  std::optional<T> total;
  std::map<std::size_t, T> later;
  std::mutex later_lock;
  RunJob(pool, range.count, [&](Job& job, std::size_t begin, std::size_t end) {
    T value = identity;
    VisitRange(job, range.first, begin, end,
               [&](Index index) WEFT_INLINE_LAMBDA {
                 if (!limit.Admits()) return false;
                 value = std::invoke(combine, std::move(value),
                                     std::invoke(map, std::as_const(index)));
                 return true;
               });
    if (begin == 0) {
      total.emplace(std::move(value));
    } else {
      const std::lock_guard guard(later_lock);
      later.emplace(begin, std::move(value));
    }
  });
  if (!total) return identity;
  for (auto& [begin, value] : later) {
    *total = std::invoke(combine, std::move(*total), std::move(value));
  }
  return std::move(*total);
}

}  // namespace internal

// Calls each function once, perhaps at the same time.
template <std::invocable First, std::invocable... Rest>
WEFT_ALWAYS_INLINE void ParallelInvoke(Scheduler& pool, First&& first,
                                       Rest&&... rest) {
  internal::InvokeAll(pool, first, rest...);
}

// Gives kOk if every function was called.
template <std::invocable... Functions>
[[nodiscard]] WaitStatus ParallelInvoke(Scheduler& pool, const WaitLimit& limit,
                                        Functions&&... functions) {
  internal::BodyLimit checked(limit);
  const auto limited = [&checked](auto& function) {
    return [&checked, &function] {
      if (checked.Admits()) std::invoke(function);
    };
  };
  ParallelInvoke(pool, limited(functions)...);
  return checked.status();
}

// Calls body(i) once for each i from `begin` up to, but not including, `end`.
template <std::integral Begin, std::integral End,
          std::invocable<const std::common_type_t<Begin, End>&> Body>
void ParallelFor(Scheduler& pool, Begin begin, End end, Body&& body) {
  internal::NoLimit none;
  internal::ForEachIndex(pool, none, internal::IndexRange(begin, end), body);
}

// Gives kOk if the body was called for every index.
template <std::integral Begin, std::integral End,
          std::invocable<const std::common_type_t<Begin, End>&> Body>
[[nodiscard]] WaitStatus ParallelFor(Scheduler& pool, const WaitLimit& limit,
                                     Begin begin, End end, Body&& body) {
  internal::BodyLimit checked(limit);
  internal::ForEachIndex(pool, checked, internal::IndexRange(begin, end), body);
  return checked.status();
}

// Combines map(i) for each index, in order but in any grouping. So `combine`
// must be associative, and combining with `identity` must change nothing.
template <std::integral Begin, std::integral End, std::copyable T,
          std::invocable<const std::common_type_t<Begin, End>&> Map,
          std::invocable<T, T> Combine>
[[nodiscard]] T ParallelReduce(Scheduler& pool, Begin begin, End end,
                               const T& identity, Map&& map,
                               Combine&& combine) {
  internal::NoLimit none;
  return internal::Reduce(pool, none, internal::IndexRange(begin, end),
                          identity, map, combine);
}

template <std::integral Begin, std::integral End, std::copyable T,
          std::invocable<const std::common_type_t<Begin, End>&> Map,
          std::invocable<T, T> Combine>
[[nodiscard]] Reduced<T> ParallelReduce(Scheduler& pool, const WaitLimit& limit,
                                        Begin begin, End end, const T& identity,
                                        Map&& map, Combine&& combine) {
  internal::BodyLimit checked(limit);
  T value = internal::Reduce(pool, checked, internal::IndexRange(begin, end),
                             identity, map, combine);
  if (checked.status() != WaitStatus::kOk) return {checked.status(), {}};
  return {WaitStatus::kOk, std::move(value)};
}

}  // namespace weft

#endif  // WEFT_PARALLEL_H_
