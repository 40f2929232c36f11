# Build everything with Clang and -fsanitize=fuzzer-no-link, as .ci/sanitize does.
foreach(target model_file_fuzzer csr_fuzzer)
  add_executable(${target} ${target}.cpp)
  target_link_libraries(${target} PRIVATE centroda_internals)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  centroda_warnings(${target})
endforeach()
