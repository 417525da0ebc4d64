foreach(name first resident shared)
  add_executable(example-${name} ${name}.c)
  set_target_properties(example-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/examples OUTPUT_NAME ${name})
  target_link_libraries(example-${name} PRIVATE vkmill::vkmill)
endforeach()
