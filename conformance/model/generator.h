// Long random scripts, and the shrinking of one that fails.

#ifndef WEFT_CONFORMANCE_MODEL_GENERATOR_H_
#define WEFT_CONFORMANCE_MODEL_GENERATOR_H_

#include <cstddef>
#include <cstdint>
#include <functional>

#include "conformance/script/script.h"

namespace weft::conformance {

// Mostly valid calls, with every kind of bad argument mixed in, and no stop.
// The same arguments give the same script on every platform. Each step has
// `evidence`, or stronger.
Script GenerateScript(uint64_t seed, size_t steps, Features features,
                      Evidence evidence = Evidence::kChoice);

// Returns a script that still fails, from which no single step or optional
// argument can be taken. Its expectations are the model's.
Script ShrinkScript(Script script,
                    const std::function<bool(const Script&)>& fails);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_MODEL_GENERATOR_H_
