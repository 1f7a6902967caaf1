// Records as the host sees them.

#ifndef WEFT_RUNTIME_GUEST_LISTING_H_
#define WEFT_RUNTIME_GUEST_LISTING_H_

#include "runtime/guest/record.h"
#include "weft/guest.h"

namespace weft::guest::internal {

// Needs the lock of the books.
FiberInfo Describe(const Record& record);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_LISTING_H_
