#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "conformance/model/generator.h"
#include "conformance/model/script_builder.h"
#include "conformance/script/script.h"
#include "conformance/script/vocabulary.h"

namespace weft::conformance {
namespace {

class Shrinker {
 public:
  Shrinker(Script script, const std::function<bool(const Script&)>& fails)
      : script_(std::move(script)), fails_(fails) {}

  Script Shrink() {
    do {
      shrank_ = false;
      for (size_t count = script_.steps.size() / 2; count > 0; count /= 2) {
        DropSteps(count);
      }
      for (size_t i = 0; i < script_.steps.size(); ++i) SimplifyStep(i);
    } while (shrank_);
    return std::move(script_);
  }

 private:
  // From the end, where the steps after the failure are.
  void DropSteps(size_t count) {
    for (size_t end = script_.steps.size(); end >= count;) {
      std::vector<Step> calls = script_.steps;
      calls.erase(calls.begin() + (end - count), calls.begin() + end);
      Try(calls);
      end = std::min(end - count, script_.steps.size());
    }
  }

  void SimplifyStep(size_t index) {
    const auto try_edit = [&](auto edit) {
      std::vector<Step> calls = script_.steps;
      if (index < calls.size() && edit(calls[index])) Try(calls);
    };
    for (Key key : SyntaxOf(script_.steps[index].verb).arguments.named) {
      try_edit([key](Step& step) {
        return std::exchange(step.arguments[key], {}).present();
      });
    }
    try_edit([](Step& step) {
      return std::exchange(step.thread, kMainThread) != kMainThread;
    });
  }

  // Adopts `calls` if they still fail.
  void Try(const std::vector<Step>& calls) {
    ScriptBuilder builder(script_);
    for (const Step& call : calls) builder.Add(call);
    if (builder.script().steps.empty() || !fails_(builder.script())) return;
    script_ = builder.script();
    shrank_ = true;
  }

  Script script_;
  const std::function<bool(const Script&)>& fails_;
  bool shrank_ = false;
};

}  // namespace

Script ShrinkScript(Script script,
                    const std::function<bool(const Script&)>& fails) {
  return Shrinker(std::move(script), fails).Shrink();
}

}  // namespace weft::conformance
