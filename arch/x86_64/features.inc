/* Landing pads (IBT) are in place. The shadow stack is not switched, so its bit
 * stays clear, which also clears it for whatever links this file. That is
 * switch.S, and each program that uses the shared library, since such a program
 * holds inline switches. */

FEATURE_NOTE 0xc0000002, 1 /* GNU_PROPERTY_X86_FEATURE_1_AND: IBT */
