// A completion token that makes an operation of Asio an ordinary call.
//
//   std::size_t count = socket.async_read_some(buffer, weft::kUseFiber);
//   socket.async_connect(endpoint, weft::kUseFiber[error]);  // Does not throw.
//   socket.async_read_some(buffer, weft::kUseFiber.Within(5s));
//
// It suspends the calling task. Outside a task it suspends the calling Fiber,
// which the operation's executor resumes, and outside both it blocks the
// thread.
//
// This header uses standalone Asio if you include that first, or have no Boost.
// Otherwise it uses Boost.Asio.

#ifndef WEFT_ASIO_H_
#define WEFT_ASIO_H_

#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/asio_flavor.h"
#include "weft/internal/asio_wait.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {
inline namespace WEFT_ASIO_FLAVOR {

// Made by UseFiber::Within.
struct UseFiberWithin {
  UseFiberWithin operator[](internal::AsioError& code) const noexcept {
    return {&code, limit};
  }

  internal::AsioError* error;
  WaitLimit limit;
};

struct UseFiber {
  // The operation sets `code` instead of throwing it.
  constexpr UseFiber operator[](internal::AsioError& code) const noexcept {
    return {&code};
  }

  // Cancels the operation at the limit. It then fails with timed_out for a
  // deadline, and operation_aborted for a stop token.
  UseFiberWithin Within(WaitLimit limit) const noexcept {
    return {error, std::move(limit)};
  }

  internal::AsioError* error = nullptr;
};

inline constexpr UseFiber kUseFiber;

}  // namespace WEFT_ASIO_FLAVOR

namespace internal {
inline namespace WEFT_ASIO_FLAVOR {

// The arguments of a completion handler: an error, if the first is one, and the
// values that the call returns.
template <typename... Values>
struct AsioResult {
  explicit AsioResult(Values... given) : values(std::move(given)...) {}
  AsioResult(AsioError code, Values... given)
      : error(code), values(std::move(given)...) {}
  AsioResult(std::exception_ptr thrown, Values... given)
      : exception(std::move(thrown)), values(std::move(given)...) {}

  // For an operation that never completed, and so has no values of its own.
  static AsioResult Aborted() {
    const AsioError aborted = asio::error::operation_aborted;
    if constexpr ((std::default_initializable<Values> && ...)) {
      return AsioResult(aborted, Values()...);
    } else {
      asio::detail::throw_error(aborted);
      WEFT_UNREACHABLE();
    }
  }

  // Gives nothing, the one value, or a tuple of several. `code` may be null.
  WEFT_ALWAYS_INLINE auto Deliver(AsioError* code) {
    if (exception) std::rethrow_exception(exception);
    if (code) {
      *code = error;
    } else if (error) {
      asio::detail::throw_error(error);
    }
    if constexpr (sizeof...(Values) == 1) {
      return std::get<0>(std::move(values));
    } else if constexpr (sizeof...(Values) > 1) {
      return std::move(values);
    }
  }

  AsioError error;
  std::exception_ptr exception;
  std::tuple<Values...> values;
};

template <typename... Values>
struct AsioResultOf : std::type_identity<AsioResult<Values...>> {};
template <typename... Values>
struct AsioResultOf<AsioError, Values...>
    : std::type_identity<AsioResult<Values...>> {};
template <typename... Values>
struct AsioResultOf<std::exception_ptr, Values...>
    : std::type_identity<AsioResult<Values...>> {};

// Not on the caller's stack, since it outlives a Fiber that is destroyed.
template <typename Result>
struct AsioOperation : AsioWait {
  using Allocator = asio::recycling_allocator<AsioOperation>;
  using AsioWait::AsioWait;

  // Both are opaque, as Start is.
  WEFT_OPAQUE static AsioOperation* Create(Waiter& caller) {
    WEFT_SIDE_EFFECT();
    return std::construct_at(Allocator().allocate(1), caller);
  }
  WEFT_OPAQUE static void Destroy(AsioWait& wait) noexcept {
    WEFT_SIDE_EFFECT();
    auto* operation = static_cast<AsioOperation*>(&wait);
    std::destroy_at(operation);
    Allocator().deallocate(operation, 1);
  }
  struct Deleter {
    void operator()(AsioWait* wait) const noexcept { Destroy(*wait); }
  };

  std::optional<Result> result;
};

template <typename Result>
class AsioHandler {
 public:
  // NOLINTBEGIN(readability-identifier-naming): Asio seeks these names.
  using cancellation_slot_type = asio::cancellation_slot;
  cancellation_slot_type get_cancellation_slot() const noexcept {
    return hold_->slot();
  }
  // NOLINTEND(readability-identifier-naming)

  explicit AsioHandler(AsioOperation<Result>& operation) noexcept
      : hold_(operation) {}

  template <typename... Arguments>
  WEFT_ALWAYS_INLINE void operator()(Arguments&&... arguments) {
    Keep(std::forward<Arguments>(arguments)...);
    hold_.Release();
  }

 protected:
  template <typename... Arguments>
  void Keep(Arguments&&... arguments) {
    static_cast<AsioOperation<Result>*>(hold_.operator->())
        ->result.emplace(std::forward<Arguments>(arguments)...);
  }

  AsioWait::Hold hold_;
};

template <typename Result>
class LimitedAsioHandler : public AsioHandler<Result> {
 public:
  // NOLINTBEGIN(readability-identifier-naming): Asio seeks these names.
  using executor_type = AsioWait::Strand;
  executor_type get_executor() const noexcept { return strand_; }
  // NOLINTEND(readability-identifier-naming)

  explicit LimitedAsioHandler(AsioOperation<Result>& operation) noexcept
      : AsioHandler<Result>(operation), strand_(operation.strand()) {}

  template <typename... Arguments>
  void operator()(Arguments&&... arguments) {
    this->Keep(std::forward<Arguments>(arguments)...);
    // An operation of the user's own may have ignored get_executor.
    asio::dispatch(strand_, [hold = std::move(this->hold_)]() mutable {
      hold->EndLimit();
      hold.Release();
    });
  }

 private:
  AsioWait::Strand strand_;
};

template <typename Initiation>
concept NamesExecutor = requires(Initiation& each) { each.get_executor(); };

template <typename Token, typename Result, typename Initiation,
          typename... Arguments>
WEFT_ALWAYS_INLINE auto AwaitAsio(Initiation& initiation, const Token& token,
                                  Arguments&&... arguments) {
  constexpr bool kLimited = std::same_as<Token, UseFiberWithin>;
  static_assert(!kLimited || NamesExecutor<Initiation>,
                "Within needs an operation whose initiation has get_executor");
  using Operation = AsioOperation<Result>;
  using Handler = std::conditional_t<kLimited, LimitedAsioHandler<Result>,
                                     AsioHandler<Result>>;

  Waiter caller(nullptr);
  std::unique_ptr<Operation, typename Operation::Deleter> operation(
      Operation::Create(caller));
  const auto initiate = [&](Handler& handler) WEFT_INLINE_LAMBDA {
    std::move(initiation)(std::move(handler),
                          std::forward<Arguments>(arguments)...);
  };
  [[maybe_unused]] const auto initiate_on = [&](const auto& executor) {
    asio::dispatch(executor, [&initiate, handler = Handler(*operation),
                              hold = operation->NewHold()]() mutable {
      hold->Start([&] {
        // Moved here, so that its hold goes first if the operation refuses it.
        Handler taken(std::move(handler));
        initiate(taken);
        if constexpr (kLimited) hold->WatchLimit();
      });
      hold.Release();
    });
  };

  if constexpr (kLimited) {
    operation->PrepareLimit(initiation.get_executor(), token.limit);
  }
  operation->Start([&]() WEFT_INLINE_LAMBDA {
    if constexpr (kLimited) {
      initiate_on(AsioWait::Strand(operation->strand()));
    } else {
      if constexpr (NamesExecutor<Initiation>) {
        if (!operation->caller_is_fiber()) {
          return initiate_on(initiation.get_executor());
        }
      }
      Handler handler(*operation);
      initiate(handler);
    }
  });

  if (!operation->Suspend(Operation::Destroy)) [[unlikely]] {
    static_cast<void>(operation.release());
    Unwind();
    return Result::Aborted().Deliver(token.error);
  }
  if (operation->failure()) std::rethrow_exception(operation->failure());
  std::optional<Result>& result = operation->result;
  if (!result) [[unlikely]] {
    return Result::Aborted().Deliver(token.error);
  }
  if (kLimited && operation->timed_out() &&
      result->error == asio::error::operation_aborted) {
    result->error = asio::error::timed_out;
  }
  return result->Deliver(token.error);
}

template <typename Token, typename... Values>
class AsioAsyncResult {
  using Result = typename AsioResultOf<std::decay_t<Values>...>::type;

 public:
  // NOLINTBEGIN(readability-identifier-naming): Asio seeks these names.
  using return_type = decltype(std::declval<Result>().Deliver(nullptr));

  template <typename Initiation, typename... Arguments>
  WEFT_ALWAYS_INLINE static return_type initiate(Initiation initiation,
                                                 const Token& token,
                                                 Arguments&&... arguments) {
    return AwaitAsio<Token, Result>(initiation, token,
                                    std::forward<Arguments>(arguments)...);
  }
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace WEFT_ASIO_FLAVOR
}  // namespace internal
}  // namespace weft

template <typename R, typename... Values>
class WEFT_ASIO_NAMESPACE::async_result<weft::UseFiber, R(Values...)>
    : public weft::internal::AsioAsyncResult<weft::UseFiber, Values...> {};

template <typename R, typename... Values>
class WEFT_ASIO_NAMESPACE::async_result<weft::UseFiberWithin, R(Values...)>
    : public weft::internal::AsioAsyncResult<weft::UseFiberWithin, Values...> {
};

#endif  // WEFT_ASIO_H_
