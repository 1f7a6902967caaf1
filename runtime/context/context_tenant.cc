#include "weft/internal/context_tenant.h"

#include <cstddef>
#include <string_view>

#include "weft/internal/fatal.h"
#include "weft/internal/stack_object.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {
namespace {

static_assert(sizeof(ContextLodger) <= kAnnexBytes);

std::string_view NoName(const StackRecord&) noexcept { return {}; }

void EvictContext(StackRecord& stack) noexcept {
  if (CallerRunsOn(stack)) {
    Die("a Stack was destroyed or reused by the code that runs on it");
  }
  const ContextLodger& lodger = LodgerOn(stack);
  if (lodger.destroy) lodger.destroy(lodger.body);
  Retire(lodger.annotation);
}

}  // namespace

constinit const Tenant kContextTenant = {EvictContext, NoName};
constinit const Tenant kCallTenant = {EvictContext, NoName,
                                      /*refuses_reuse=*/true};

Obstacle FindObstacle(const StackRecord* stack, std::size_t body_size,
                      std::size_t body_alignment) noexcept {
  if (!stack) return Obstacle::kNoStack;
  if (stack->tenant && (stack->tenant->refuses_reuse || CallerRunsOn(*stack))) {
    return Obstacle::kInUse;
  }
  return FitsOnStack(*stack, body_size, body_alignment) ? Obstacle::kNone
                                                        : Obstacle::kTooSmall;
}

void VacateSlowly(StackRecord* stack, std::size_t body_size,
                  std::size_t body_alignment) noexcept {
  const Obstacle obstacle = FindObstacle(stack, body_size, body_alignment);
  if (obstacle == Obstacle::kNoStack) Die("an empty Stack cannot be run on");
  if (obstacle == Obstacle::kTooSmall) {
    Message()
        .Text("a body of ")
        .Number(body_size)
        .Text(" bytes does not fit a Stack of ")
        .Number(stack->top - stack->limit)
        .Die();
  }
  EvictForReuse(*stack);
}

void EvictForReuse(StackRecord& stack) noexcept {
  if (stack.tenant == &kCallTenant) {
    Die("a Stack was reused during a CallOnStack on it");
  }
  Evict(stack);  // Any other tenant that is in use says so itself.
}

}  // namespace weft::internal
