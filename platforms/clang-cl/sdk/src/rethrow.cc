// std::rethrow_exception must throw a copy, since the catch block destroys what
// it caught. Wine 8's throws the exception_ptr's own object.

#include <windows.h>

#include <cstring>

namespace {

// What the compiler records about a thrown type. An address is an offset in its
// module.
struct ThrowInfo {
  int attributes, destructor, unused, catchable_types;
};
struct CatchableTypes {
  int count, first;
};
struct CatchableType {
  int properties, type, displacements[3], size, copy_constructor;
};

}  // namespace

[[noreturn]] void ThrowObject(void* object,
                              const void* info) asm("_CxxThrowException");

[[noreturn]] static void Rethrow(const void* pointer) {
  const auto* record = *static_cast<const EXCEPTION_RECORD* const*>(pointer);
  const auto* object = reinterpret_cast<void*>(record->ExceptionInformation[1]);
  const auto* info =
      reinterpret_cast<ThrowInfo*>(record->ExceptionInformation[2]);
  const ULONG_PTR module = record->ExceptionInformation[3];
  const auto* types =
      reinterpret_cast<CatchableTypes*>(module + info->catchable_types);
  const auto* type = reinterpret_cast<CatchableType*>(module + types->first);
  void* copy = __builtin_alloca(type->size);
  if (type->copy_constructor) {
    using Constructor = void (*)(void*, const void*, int is_most_derived);
    reinterpret_cast<Constructor>(module + type->copy_constructor)(copy, object,
                                                                   1);
  } else {
    std::memcpy(copy, object, type->size);
  }
  ThrowObject(copy, info);
}

// libc++ calls it as an import.
void (*imported_rethrow)(const void*) asm(
    "__imp_?__ExceptionPtrRethrow@@YAXPEBX@Z") = Rethrow;
