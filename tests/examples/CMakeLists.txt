# The cookbook's programs are checked and timed against these, which do the same jobs on one core.
add_custom_target(cookbook)
foreach(name csr group_by top_p)
  add_executable(cpu-${name} cpu_${name}.c)
  set_target_properties(cpu-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/examples OUTPUT_NAME cpu_${name})
  target_compile_options(cpu-${name} PRIVATE -O2)
  target_link_libraries(cpu-${name} PRIVATE example-support)
  add_dependencies(cookbook example-${name} cpu-${name})
endforeach()
