#include <iterator>

#include "weft/sce_fiber.h"

#define WEFT_ROW(nid, function) \
  {#function, nid, reinterpret_cast<void*>(function)}

const WeftSceExport* weft_sce_fiber_exports() {
  static const WeftSceExport kExports[] = {
      WEFT_ROW("hVYD7Ou2pCQ", _sceFiberInitializeImpl),
      WEFT_ROW("7+OJIpko9RY", _sceFiberInitializeWithInternalOptionImpl),
      WEFT_ROW("asjUJJ+aa8s", sceFiberOptParamInitialize),
      WEFT_ROW("JeNX5F-NzQU", sceFiberFinalize),
      WEFT_ROW("a0LLrZWac0M", sceFiberRun),
      WEFT_ROW("PFT2S-tJ7Uk", sceFiberSwitch),
      WEFT_ROW("B0ZX2hx9DMw", sceFiberReturnToThread),
      WEFT_ROW("p+zLIOg27zU", sceFiberGetSelf),
      WEFT_ROW("avfGJ94g36Q", _sceFiberAttachContextAndRun),
      WEFT_ROW("ZqhZFuzKT6U", _sceFiberAttachContextAndSwitch),
      WEFT_ROW("uq2Y5BFz0PE", sceFiberGetInfo),
      WEFT_ROW("JzyT91ucGDc", sceFiberRename),
      WEFT_ROW("Lcqty+QNWFc", sceFiberStartContextSizeCheck),
      WEFT_ROW("Kj4nXMpnM8Y", sceFiberStopContextSizeCheck),
      WEFT_ROW("0dy4JtMUcMQ", _sceFiberGetThreadFramePointerAddress),
      {},
  };
  static_assert(std::size(kExports) == WEFT_SCE_FIBER_EXPORT_COUNT + 1);
  return kExports;
}
