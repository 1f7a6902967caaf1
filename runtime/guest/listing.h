// Records as the host sees them.

#ifndef WEFT_RUNTIME_GUEST_LISTING_H_
#define WEFT_RUNTIME_GUEST_LISTING_H_

#include <optional>

#include "runtime/guest/description.h"
#include "runtime/guest/record.h"
#include "weft/guest.h"

namespace weft::guest::internal {

// Empty if the fiber is finalized, or the record is no longer its own.
std::optional<FiberInfo> DescribeForHost(const Record& record, Address address);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_LISTING_H_
