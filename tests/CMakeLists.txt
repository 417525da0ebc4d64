# What the C tests share, and their folders. pytest finds the Python tests by itself.
find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
# The linker cannot wrap a call that link-time optimisation has resolved.
add_link_options(-fno-lto)

# vkmill_unit_test(NAME LIBRARY...) builds test_NAME.c of the current directory as a cmocka test.
function(vkmill_unit_test name)
  add_executable(test_${name} test_${name}.c)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(test_${name} PRIVATE PkgConfig::cmocka ${ARGN})
  add_test(NAME unit.${name} COMMAND test_${name})
endfunction()

# The tests' launchers preload this into a daemon that has ASan: see plain_new.c.
if(VKMILL_SANITIZE STREQUAL address)
  add_library(plain-new MODULE support/plain_new.c)
  set_target_properties(plain-new PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/tests/lib)
  target_compile_options(plain-new PRIVATE -fno-sanitize=all)
  target_link_options(plain-new PRIVATE -fno-sanitize=all)
endif()

add_subdirectory(library)
add_subdirectory(protocol)
add_subdirectory(model)
add_subdirectory(conformance)
add_subdirectory(bench)
add_subdirectory(load)
add_subdirectory(compatibility)
if(VKMILL_DAEMON)
  add_subdirectory(ops)
  add_subdirectory(daemon)
  add_subdirectory(drivers)
  add_subdirectory(faults)
endif()
if(VKMILL_CLI)
  add_subdirectory(cli/files)
endif()
if(VKMILL_DAEMON AND VKMILL_CLI)
  add_subdirectory(fuzz)
endif()
