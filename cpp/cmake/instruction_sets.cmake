# Only the two AVX units get wider flags. They are empty on other processors, and on 64-bit Arm the
# baseline unit is NEON.
include(CheckCXXSymbolExists)

function(centroda_x86_flags source)
  set(flags ${ARGN})
  if(APPLE AND CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    # One command may compile for several processors, as in a universal2 build. Clang then gives
    # these flags to the x86 half alone, and would call them unused where there is none.
    list(TRANSFORM flags PREPEND "-Xarch_x86_64;")
    list(APPEND flags -Wno-unused-command-line-argument)
  else()
    check_cxx_symbol_exists(__x86_64__ "" CENTRODA_X86_64)
    if(NOT CENTRODA_X86_64)
      return()
    endif()
  endif()
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC spills wide registers with aligned moves, but does not align the stack on Windows.
    list(APPEND flags "-Wa,-muse-unaligned-vector-move")
  endif()
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${flags}")
endfunction()

centroda_x86_flags(src/simd/avx2.cpp -mavx2 -mfma)
centroda_x86_flags(src/simd/avx512.cpp -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
