#ifndef WEFT_RUNTIME_BASE_NO_DESTRUCTOR_H_
#define WEFT_RUNTIME_BASE_NO_DESTRUCTOR_H_

namespace weft::internal {

// A static that is never destroyed, for other threads to use during exit.
template <typename T>
union NoDestructor {
  constexpr NoDestructor() : value() {}
  ~NoDestructor() {}

  T& operator*() { return value; }
  const T& operator*() const { return value; }
  T* operator->() { return &value; }

  T value;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_NO_DESTRUCTOR_H_
