// Makes a script out of bare calls, with the model's outcomes as expectations.

#ifndef WEFT_CONFORMANCE_MODEL_SCRIPT_BUILDER_H_
#define WEFT_CONFORMANCE_MODEL_SCRIPT_BUILDER_H_

#include <utility>

#include "conformance/model/evidence.h"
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

  // Has whoever holds step.thread make the call. Leaves out one that cannot be
  // made now, or whose outcome has weaker evidence than the script claims.
  void Add(Step step) {
    if (!model_.Allows(step.verb)) return;
    step.line = static_cast<int>(script_.steps.size()) + 1;
    step.caller = model_.Holder(step.thread);
    Model after = model_;
    step.expected = after.Apply(step);
    if (EvidenceFor(model_, step) > script_.evidence) return;
    ExpectOnlyWhatIsKnown(script_.evidence, step.expected);
    model_ = std::move(after);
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
