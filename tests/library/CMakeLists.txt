file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(client-test-support STATIC ${support_sources})
target_include_directories(client-test-support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(client-test-support PUBLIC vkmill::vkmill PkgConfig::cmocka Threads::Threads m)

# client_test(SOURCE [LAUNCHER WORD...] [ARGUMENTS WORD...] [LIBRARIES TARGET...]) builds the source
# test_NAME.c as the program test_client_NAME, and runs that as the test client.NAME.
function(client_test source)
  string(REGEX REPLACE ".*test_(.*)\\.c" "\\1" name ${source})
  cmake_parse_arguments(test "" "" "LAUNCHER;ARGUMENTS;LIBRARIES" ${ARGN})
  add_executable(test_client_${name} ${source})
  set_target_properties(test_client_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(test_client_${name} PRIVATE client-test-support ${test_LIBRARIES})
  add_test(NAME client.${name} COMMAND ${test_LAUNCHER} $<TARGET_FILE:test_client_${name}>
                                       ${test_ARGUMENTS})
  set_tests_properties(client.${name} PROPERTIES TIMEOUT 180)
endfunction()

client_test(api/test_values.c LIBRARIES vkmill-proto)
client_test(connection/test_replies.c LIBRARIES vkmill-proto Deps::nng)
client_test(test_parts.c LIBRARIES vkmill-client)

if(TARGET vkmilld)
  set(with_daemon ${PROJECT_SOURCE_DIR}/tests/with-daemon.sh $<TARGET_FILE_DIR:vkmilld> --validate)
  client_test(api/test_calls.c LAUNCHER ${with_daemon} --)
  client_test(api/test_jobs.c LAUNCHER ${with_daemon} --)
  client_test(api/test_layouts.c LAUNCHER ${with_daemon} --)
  client_test(api/test_chains.c LAUNCHER ${with_daemon} --)
  client_test(api/test_lengths.c LAUNCHER ${with_daemon} --)
  client_test(api/test_repeats.c LAUNCHER ${with_daemon} --)
  client_test(api/test_names.c LAUNCHER ${with_daemon} --)
  client_test(api/test_sorting.c LAUNCHER ${with_daemon} --)
  client_test(api/test_large_arrays.c LAUNCHER ${with_daemon} --max-memory 256M
              --max-spill 128M --)
  client_test(api/test_memory_pressure.c LAUNCHER ${with_daemon} --max-memory 28M --)
  client_test(api/test_spilling.c LAUNCHER ${with_daemon} --max-memory 24M --)
  add_test(NAME client.spilling_no_import COMMAND ${with_daemon} --max-memory 24M --no-import --
                                                  $<TARGET_FILE:test_client_spilling>)
  set_tests_properties(client.spilling_no_import PROPERTIES TIMEOUT 180 LABELS slow)
  client_test(connection/test_daemon_faults.c ARGUMENTS $<TARGET_FILE:vkmilld> LIBRARIES vkmill-proto)
  client_test(connection/test_stopping.c ARGUMENTS $<TARGET_FILE:vkmilld>)
  client_test(api/test_scheduling.c ARGUMENTS $<TARGET_FILE:vkmilld>)
  client_test(connection/test_fork.c LAUNCHER ${with_daemon} --)
  set(low_shared_limit --max-shared 96M)
  client_test(connection/test_lane.c LAUNCHER ${with_daemon} ${low_shared_limit} --)
  add_test(NAME client.lane_no_import COMMAND ${with_daemon} ${low_shared_limit} --no-import --
                                              $<TARGET_FILE:test_client_lane>)
  set_tests_properties(client.lane_no_import PROPERTIES TIMEOUT 180)
endif()
