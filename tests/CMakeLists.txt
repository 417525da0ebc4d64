pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# vkmill_unit_test(NAME LIBRARY...) builds test_NAME.c of the current directory as a cmocka test.
function(vkmill_unit_test name)
  add_executable(test_${name} test_${name}.c)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(test_${name} PRIVATE PkgConfig::cmocka ${ARGN})
  add_test(NAME unit.${name} COMMAND test_${name})
endfunction()

add_subdirectory(unit/ops)
add_subdirectory(unit/daemon)
add_subdirectory(unit/cli)
add_subdirectory(client)
add_subdirectory(conformance)
add_subdirectory(bench)
add_subdirectory(compatibility)
if(VKMILL_DAEMON)
  add_subdirectory(faults)
endif()
if(VKMILL_CLI)
  add_subdirectory(examples)
endif()
