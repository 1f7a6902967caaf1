/* Stops the build on a target where a back end would be chosen, and then fail
 * to link or go wrong at run time. docs/targets.md lists the supported targets.
 * Valid as C and as C++. */

#ifndef WEFT_ARCH_REFUSALS_H_
#define WEFT_ARCH_REFUSALS_H_

#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__ILP32__)
#error "Weft does not support 32-bit pointers on a 64-bit CPU, as in x32."
#elif defined(__CYGWIN__)
#error "Weft does not support Cygwin, which must be told of each stack."
#elif defined(__OpenBSD__)
#error "Weft does not support OpenBSD, which needs MAP_STACK on every stack."
#elif defined(__hppa__)
#error "Weft does not support a CPU whose stack grows upward."
#endif

#endif /* WEFT_ARCH_REFUSALS_H_ */
