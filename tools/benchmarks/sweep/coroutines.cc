// Generators, sinks and coroutines of strings.

#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tools/benchmarks/fibers.h"
#include "tools/benchmarks/sweep/sweep.h"
#include "weft/coroutine.h"
#include "weft/generator.h"

namespace weft::benchmarks {
namespace {

using BoostCoroutine = boost::coroutines2::coroutine<std::string>;

std::string Word(std::size_t i) { return std::string(1 + i % 12, 'w'); }

struct Produce {
  void operator()(auto& yield) const {
    for (std::size_t i = first;; ++i) yield(Word(i));
  }
  std::size_t first;
};

struct Consume {
  void operator()(auto& words) const {
    for (const std::string& word : words) Keep(word.size() + bias);
  }
  std::size_t bias;
};

struct Answer {
  void operator()(auto& yield, std::string word) const {
    for (;;) word = yield(Word(word.size() + bias));
  }
  std::size_t bias;
};

template <arch::Fp kFp>
void Step(Generator<std::string, kFp>& generator) {
  Keep(generator.Next()->size());
}
void Step(BoostCoroutine::pull_type& generator) {
  Keep(generator().get().size());
}
void Step(Sink<std::string>& sink) { sink(Word(5)); }
void Step(BoostCoroutine::push_type& sink) { sink(Word(5)); }
void Step(Coroutine<std::string, std::string>& coroutine) {
  Keep(coroutine.Resume(Word(5)).has_value());
}

template <typename T, typename Body>
class Kind {
 public:
  Kind(Sweep& sweep, std::string name)
      : sweep_(sweep), name_(std::move(name)), all_(sweep.size()) {}

  static const char* interface() {
    if (std::is_same_v<T, SharedFpGenerator<std::string>>)
      return "C++, FP shared";
    return kIsWeft ? "C++" : "Boost";
  }

  void Create() {
    sweep_.InOrder(name_ + ": create and start all",
                   [&](std::size_t i) { Start(i); });
  }

  void Use() {
    sweep_.Each(name_ + ": pass a string",
                [&](std::size_t i) { Step(*all_[i]); });
    if constexpr (requires(T sink) { sink.Close(); }) {
      sweep_.Each(name_ + ": Close, destroy, create, start",
                  [&](std::size_t i) {
                    all_[i]->Close();
                    Start(i);
                  });
    }
  }

  void Destroy() {
    sweep_.All(name_ + ": destroy all while suspended",
               [&](std::size_t i) { all_[i].reset(); });
  }

 private:
  static constexpr bool kIsWeft = requires(T ours) { ours.done(); };

  void Start(std::size_t i) {
    const std::size_t size = Sweep::StackSize(i);
    if constexpr (kIsWeft) {
      all_[i].emplace(Body{i},
                      FiberOptions{.stack_size = size, .name = sweep_.Name(i)});
    } else {
      all_[i].emplace(boost::coroutines2::fixedsize_stack(size), Body{i});
    }
    Step(*all_[i]);
  }

  Sweep& sweep_;
  std::string name_;
  std::vector<std::optional<T>> all_;
};

}  // namespace

void SweepCoroutines(Sweep& sweep) {
  using std::string;
  sweep.Live(Kind<Generator<string>, Produce>(sweep, "Generator"),
             Kind<Sink<string>, Consume>(sweep, "Sink"),
             Kind<Coroutine<string, string>, Answer>(sweep, "Coroutine"));
}

void SweepSharedGenerators(Sweep& sweep) {
  sweep.Live(Kind<SharedFpGenerator<std::string>, Produce>(sweep, "Generator"));
}

void SweepBoostCoroutines(Sweep& sweep) {
  sweep.Live(Kind<BoostCoroutine::pull_type, Produce>(sweep, "Generator"),
             Kind<BoostCoroutine::push_type, Consume>(sweep, "Sink"));
}

}  // namespace weft::benchmarks
