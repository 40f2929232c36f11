# Build everything with Clang and -fsanitize=fuzzer-no-link, as .ci/sanitize does.
foreach(target model_file_fuzzer csr_fuzzer)
  add_executable(${target} ${target}.cpp)
  target_link_libraries(${target} PRIVATE centroda_internals)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  if(CMAKE_CXX_FLAGS MATCHES "-stdlib=libc\\+\\+" AND NOT APPLE)
    # Debian's libFuzzer needs libstdc++. It comes last, so that exceptions are libc++'s.
    target_link_libraries(${target} PRIVATE -lc++ -l:libstdc++.so.6)
  endif()
  centroda_warnings(${target})
endforeach()
