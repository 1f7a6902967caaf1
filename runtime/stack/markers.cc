// For tests: every guard is a marker from the start, where the kernel has them.

#include "runtime/stack/slab.h"

namespace {

[[maybe_unused]] const auto kNoBudget = weft::internal::own_mapping_budget = 0;

}  // namespace
