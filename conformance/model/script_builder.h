// Makes a script out of bare calls, with the model's outcomes as expectations.

#ifndef WEFT_CONFORMANCE_MODEL_SCRIPT_BUILDER_H_
#define WEFT_CONFORMANCE_MODEL_SCRIPT_BUILDER_H_

#include <utility>

#include "conformance/model/model.h"
#include "conformance/script/script.h"

namespace weft::conformance {

class ScriptBuilder {
 public:
  // Keeps the header of `script` and none of its steps.
  explicit ScriptBuilder(Script script)
      : script_(std::move(script)), model_(script_) {
    script_.steps.clear();
  }
  ScriptBuilder(const ScriptBuilder&) = delete;
  ScriptBuilder& operator=(const ScriptBuilder&) = delete;

  // Has whoever holds step.thread make the call, unless that would start a
  // fiber on a context too small for the interpreter.
  void Add(Step step) {
    Model next = model_;
    step.line = static_cast<int>(script_.steps.size()) + 1;
    step.caller = next.Holder(step.thread);
    step.expected = next.Apply(step);
    if (!HasRoomToRun(next.ContextSize(next.Holder(step.thread)))) return;
    model_ = std::move(next);
    script_.steps.push_back(step);
  }

  const Model& model() const { return model_; }
  const Script& script() const { return script_; }

 private:
  Script script_;
  Model model_;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_MODEL_SCRIPT_BUILDER_H_
