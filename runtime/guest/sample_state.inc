// The words of a Machine's state of format 1. Never change them.

// The header.
0x4556415354464557, 1, 2, 0, 1, 5,

// Suspended in ReturnToThread.
0x7f0000000100, 1, 0x400000, 0xb, 0x7f0000004000, 0x1000, 0x72657065656c73, 0,
0, 0, 0x7f0000004ff8, 0x7f0000000900, 0x400123, 0x7f0000004f00, 1, 2, 3, 4, 5,
6, 0xb7f00005f80, 0,

// Running on thread 7, with the pending Run of that thread.
0x7f0000000200, 0x202, 0x400100, 0x16, 0x7f0000006000, 0x1000, 0x72656e6e7572,
0, 0, 0, 0x7f0000006ff8, 0x7f0000000908, 0x400456, 0x7f0000002f00, 7, 8, 9, 0xa,
0xb, 0xc, 0x37f00001f80, 7,

// Fresh, context-less and watched.
0x7f0000000300, 0x100, 0x400200, 0x21, 0, 0, 0x6f20656d616e2061,
0x6c74636178652066, 0x6168632031332079, 0x73726574636172, 0, 0, 0, 0, 0, 0, 0,
0, 0, 0, 0, 0,

// Exited.
0x7f0000000400, 3, 0x400300, 0x2c, 0, 0, 0x646574697865, 0, 0, 0, 0, 0, 0, 0, 0,
0, 0, 0, 0, 0, 0, 0,

// Finalized.
0x7f0000000500, 4, 0x400400, 0x37, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
0, 0, 0,

// The checksum.
0xad0cd099cb929e25,
