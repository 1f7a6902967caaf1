// The state that Emscripten keeps in JavaScript, out of a switch's reach.

#ifndef WEFT_ARCH_WASM_JAVASCRIPT_H_
#define WEFT_ARCH_WASM_JAVASCRIPT_H_

extern "C" {

// Empties the state of the exceptions being thrown and handled. Returns a
// ticket for it, or zero if there was none.
int weft_arch_take_exceptions();
void weft_arch_restore_exceptions(int ticket);
void weft_arch_drop_exceptions();

// Called as each context starts, so that the program still exits as it should.
void weft_arch_keep_exit();

}  // extern "C"

#endif  // WEFT_ARCH_WASM_JAVASCRIPT_H_
