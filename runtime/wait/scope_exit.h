#ifndef WEFT_RUNTIME_WAIT_SCOPE_EXIT_H_
#define WEFT_RUNTIME_WAIT_SCOPE_EXIT_H_

#include <utility>

namespace weft::internal {

// Calls a function when it is destroyed, unless it has been dismissed.
template <typename Function>
class ScopeExit {
 public:
  explicit ScopeExit(Function function) : function_(std::move(function)) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() {
    if (armed_) function_();
  }

  void Dismiss() { armed_ = false; }

 private:
  Function function_;
  bool armed_ = true;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_WAIT_SCOPE_EXIT_H_
