/* What a context receives when it is started or resumed. It is a C type so that
 * the C interface can tail-call the switch. */

#ifndef WEFT_ARCH_TRANSFER_H_
#define WEFT_ARCH_TRANSFER_H_

struct weft_transfer {
  void* data;
  void* from; /* The context that switched here; null if it has ended. */
};

/* The same between contexts that share floating-point control. */
struct weft_shared_fp_transfer {
  void* data;
  struct weft_shared_fp_frame* from;
};

#endif /* WEFT_ARCH_TRANSFER_H_ */
