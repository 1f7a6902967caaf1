// The exports of libSceFiber, in the order of every table of them.

#ifndef WEFT_RUNTIME_GUEST_EXPORT_LIST_H_
#define WEFT_RUNTIME_GUEST_EXPORT_LIST_H_

// Calls `row` with each export's NID and its function.
// clang-format off
#define WEFT_FOR_EACH_SCE_EXPORT(row)                           \
  row("hVYD7Ou2pCQ", _sceFiberInitializeImpl)                   \
  row("7+OJIpko9RY", _sceFiberInitializeWithInternalOptionImpl) \
  row("asjUJJ+aa8s", sceFiberOptParamInitialize)                \
  row("JeNX5F-NzQU", sceFiberFinalize)                          \
  row("a0LLrZWac0M", sceFiberRun)                               \
  row("PFT2S-tJ7Uk", sceFiberSwitch)                            \
  row("B0ZX2hx9DMw", sceFiberReturnToThread)                    \
  row("p+zLIOg27zU", sceFiberGetSelf)                           \
  row("avfGJ94g36Q", _sceFiberAttachContextAndRun)              \
  row("ZqhZFuzKT6U", _sceFiberAttachContextAndSwitch)           \
  row("uq2Y5BFz0PE", sceFiberGetInfo)                           \
  row("JzyT91ucGDc", sceFiberRename)                            \
  row("Lcqty+QNWFc", sceFiberStartContextSizeCheck)             \
  row("Kj4nXMpnM8Y", sceFiberStopContextSizeCheck)              \
  row("0dy4JtMUcMQ", _sceFiberGetThreadFramePointerAddress)
// clang-format on

#endif  // WEFT_RUNTIME_GUEST_EXPORT_LIST_H_
