// Floating-point control, as guest code sets it and feels it.

#ifndef WEFT_CONFORMANCE_INTERPRETER_FLOAT_STATE_H_
#define WEFT_CONFORMANCE_INTERPRETER_FLOAT_STATE_H_

#include "conformance/script/script.h"

namespace weft::conformance {

void SetRounding(Word mode);
// Unknown if arithmetic and fegetround disagree, as they do on x86-64 when only
// one of MXCSR and the x87 control word was switched.
Word ObserveRounding();
Word ObserveDenormals();

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_FLOAT_STATE_H_
