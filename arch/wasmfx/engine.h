// The engine's continuations, as C++ can call them. Linear memory cannot hold a
// continuation, so each is known by its slot in a table.

#ifndef WEFT_ARCH_WASMFX_ENGINE_H_
#define WEFT_ARCH_WASMFX_ENGINE_H_

namespace weft::arch::wasmfx {

struct Engine {
  // Puts a continuation that has not started into `slot`.
  void (*create)(int slot);
  // Runs the continuation in `slot` until it suspends or returns.
  void (*resume)(int slot);
  // Returns from the `resume` that runs the caller.
  void (*suspend)();
  // Frees a suspended continuation, and runs no more of its code.
  void (*discard)(int slot);
  // Marks the end of the present stack as Emscripten's assertions expect. Null
  // in a program without them.
  void (*write_stack_cookie)();
};

// Call it once. Every continuation begins in `start`.
// Stops the program if the engine cannot switch stacks.
Engine LoadEngine(void (*start)()) noexcept;

[[noreturn]] void Die(const char* message) noexcept;

}  // namespace weft::arch::wasmfx

#endif  // WEFT_ARCH_WASMFX_ENGINE_H_
