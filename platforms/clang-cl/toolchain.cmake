# What CMake must do without when it builds with the stand-in SDK of sdk/.

# There is no debug runtime, which CMake would test the compiler with.
set(CMAKE_TRY_COMPILE_CONFIGURATION Release)
set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreadedDLL)
# Nor are there the libraries of the desktop, or tools for resources and manifests.
set(CMAKE_C_STANDARD_LIBRARIES "" CACHE STRING "")
set(CMAKE_CXX_STANDARD_LIBRARIES "" CACHE STRING "")
set(CMAKE_RC_COMPILER llvm-rc-19)
add_link_options(/MANIFEST:NO)
