/* What is linked into each program that uses the shared library. */

#include "arch/assembly.h"
#include "arch/x86_64/features.inc"
