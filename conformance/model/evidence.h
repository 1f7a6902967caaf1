// How sure the model's outcome of a step is, for steps that nobody wrote by
// hand. In doubt a step gets the weaker level.

#ifndef WEFT_CONFORMANCE_MODEL_EVIDENCE_H_
#define WEFT_CONFORMANCE_MODEL_EVIDENCE_H_

#include "conformance/model/model.h"
#include "conformance/script/script.h"

namespace weft::conformance {

// `before` has made the steps before `step`, whose expectation is set.
Evidence EvidenceFor(const Model& before, const Step& step);

// Takes out the parts of an outcome that have weaker evidence than `level`.
void ExpectOnlyWhatIsKnown(Evidence level, Outcome& expected);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_MODEL_EVIDENCE_H_
