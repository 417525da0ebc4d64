function(vkmill_example name)
  add_executable(example-${name} ${name}.c)
  set_target_properties(example-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/examples OUTPUT_NAME ${name})
  target_link_libraries(example-${name} PRIVATE ${ARGN})
endfunction()

foreach(name first resident shared)
  vkmill_example(${name} vkmill::vkmill)
endforeach()

# The cookbook's programs read and write files with the command's own code.
if(VKMILL_CLI)
  add_library(example-support STATIC support.c)
  target_link_libraries(example-support PUBLIC vkmill-files vkmill::vkmill)
  add_custom_target(cookbook)
  foreach(name csr totals group_by top_p)
    vkmill_example(${name} example-support)
    add_dependencies(cookbook example-${name})
  endforeach()
endif()
