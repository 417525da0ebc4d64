add_library(client-test-support STATIC daemon.c support.c)
target_link_libraries(client-test-support PUBLIC vkmill::vkmill PkgConfig::cmocka Threads::Threads m)

# client_test(NAME [LAUNCHER WORD...] [ARGUMENTS WORD...] [LIBRARIES TARGET...]) builds test_NAME.c.
function(client_test name)
  cmake_parse_arguments(test "" "" "LAUNCHER;ARGUMENTS;LIBRARIES" ${ARGN})
  add_executable(test_client_${name} test_${name}.c)
  set_target_properties(test_client_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(test_client_${name} PRIVATE client-test-support ${test_LIBRARIES})
  add_test(NAME client.${name} COMMAND ${test_LAUNCHER} $<TARGET_FILE:test_client_${name}>
                                       ${test_ARGUMENTS})
  set_tests_properties(client.${name} PROPERTIES TIMEOUT 180)
endfunction()

client_test(values LIBRARIES vkmill-proto)
client_test(replies LIBRARIES vkmill-proto Deps::nng)
client_test(parts LIBRARIES vkmill-proto)
set(lib ${PROJECT_SOURCE_DIR}/client/lib)
target_sources(test_client_parts PRIVATE ${lib}/envelope.c ${lib}/fork.c ${lib}/mapping.c
               ${lib}/regions.c)

if(TARGET vkmilld)
  set(with_daemon ${PROJECT_SOURCE_DIR}/tests/with-daemon.sh $<TARGET_FILE_DIR:vkmilld> --validate)
  client_test(calls LAUNCHER ${with_daemon} --)
  client_test(jobs LAUNCHER ${with_daemon} --)
  client_test(memory LAUNCHER ${with_daemon} --)
  client_test(chains LAUNCHER ${with_daemon} --)
  client_test(lengths LAUNCHER ${with_daemon} --)
  client_test(names LAUNCHER ${with_daemon} --)
  client_test(sorting LAUNCHER ${with_daemon} --)
  client_test(pieces LAUNCHER ${with_daemon} --max-memory 256M --)
  client_test(crowding LAUNCHER ${with_daemon} --max-memory 28M --)
  client_test(processes ARGUMENTS $<TARGET_FILE:vkmilld> LIBRARIES vkmill-proto)
  client_test(stopping ARGUMENTS $<TARGET_FILE:vkmilld>)
  client_test(turns ARGUMENTS $<TARGET_FILE:vkmilld>)
  client_test(fork LAUNCHER ${with_daemon} --)
  set(scant --max-shared 96M)
  client_test(lane LAUNCHER ${with_daemon} ${scant} --)
  add_test(NAME client.lane_no_import COMMAND ${with_daemon} ${scant} --no-import --
                                              $<TARGET_FILE:test_client_lane>)
  set_tests_properties(client.lane_no_import PROPERTIES TIMEOUT 180)
endif()
