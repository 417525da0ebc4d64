# The libFuzzer targets. Without VKMILL_FUZZ they are not built, but the linter needs their flags.
file(GLOB request_sources CONFIGURE_DEPENDS request/*.c)
add_executable(fuzz-request EXCLUDE_FROM_ALL ${request_sources})
add_executable(fuzz-ring EXCLUDE_FROM_ALL ring.c)
add_executable(fuzz-files EXCLUDE_FROM_ALL files.c)
foreach(target fuzz-request fuzz-ring fuzz-files)
  target_link_libraries(${target} PRIVATE vkmill-daemon vkmill-files)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
endforeach()
