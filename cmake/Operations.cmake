# Lists the operations that daemon/ops/*/description.def describe. A description is C, which
# proto/operations.c compiles. This script reads from it only what the preprocessor cannot: the id,
# the OPTION_ constants, and the C functions' comment and parameters. It writes three files:
#   proto/operation_list.h     the enums and an X macro, for proto/operations.h
#   proto/operation_table.inc  the table's entries, for proto/operations.c
#   vkmill_operations.h        the C functions' declarations, which are installed
file(GLOB descriptions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/daemon/ops/*/description.def)
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/daemon/ops/*/description.h)
set(shared_macros ${PROJECT_SOURCE_DIR}/proto/description.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${descriptions} ${shared_macros})

# first_arguments(RESULT MACRO TEXT) lists the names that TEXT passes to MACRO, as in MACRO("name".
function(first_arguments result macro text)
  string(REGEX MATCHALL "[^A-Z_]${macro}\\(\"[a-z0-9_]+" found "${text}")
  list(TRANSFORM found REPLACE "^.*\"" "")
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# As a function, this keeps its variables out of the including directory.
function(list_operations)
  file(READ ${shared_macros} all_text)
  foreach(description IN LISTS descriptions)
    file(READ ${description} text)
    string(APPEND all_text "${text}")
    string(REGEX MATCH "\n\\.id = ([0-9]+)," found "${text}")
    set(description_${CMAKE_MATCH_1} ${description})
  endforeach()

  list(LENGTH descriptions count)
  math(EXPR last "${count} - 1")
  foreach(id RANGE ${last})
    if(NOT description_${id})
      message(FATAL_ERROR "No description.def has the line '.id = ${id},'. The ${count} "
                          "operations must have the ids 0 to ${last}.")
    endif()
    file(READ ${description_${id}} text)
    string(REGEX REPLACE "^.*/([^/]+)/description.def$" "\\1" name ${description_${id}})
    string(TOUPPER OPERATION_${name} constant)
    first_arguments(inputs INPUT "${text}")
    first_arguments(outputs OUTPUT "${text}")
    list(LENGTH inputs input_count)
    list(GET outputs 0 output)
    list(TRANSFORM inputs PREPEND "const vkm_tensor *" OUTPUT_VARIABLE parameters)
    list(APPEND parameters "vkm_tensor *${output}" "const vkm_arg *args")
    list(JOIN parameters ", " parameters)
    string(REGEX MATCH "^/\\*([^*]|\\*[^/])*\\*/" comment "${text}")

    string(APPEND OPERATION_IDS "    ${constant},\n")
    string(APPEND OPERATION_LIST " \\\n    X(${name}, ${constant}, ${input_count})")
    string(APPEND table "{.name = \"${name}\",\n"
           "#include \"daemon/ops/${name}/description.def\"\n},\n")
    string(APPEND DECLARATIONS "\n${comment}\n"
           "VKM_API vkm_status vkm_${name}(vkm_client *client,\n    ${parameters});\n"
           "VKM_API void vkm_chain_${name}(vkm_chain *chain,\n    ${parameters});\n")
  endforeach()

  string(REGEX MATCHALL "\\(OPTION_[A-Z0-9_]+, \"" options "${all_text}")
  list(TRANSFORM options REPLACE "[(, \"]" "")
  list(REMOVE_DUPLICATES options)
  list(JOIN options ",\n    " OPTION_IDS)
  list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"")
  list(JOIN headers "\n" INCLUDES)

  set(generated ${PROJECT_BINARY_DIR}/generated/proto)
  configure_file(${PROJECT_SOURCE_DIR}/proto/operation_list.h.in
                 ${generated}/operation_list.h @ONLY)
  file(CONFIGURE OUTPUT ${generated}/operation_table.inc CONTENT "${table}" @ONLY)
  # The library's targets give this directory to their users.
  set(public_header ${PROJECT_BINARY_DIR}/client/lib/include/vkmill_operations.h)
  configure_file(${PROJECT_SOURCE_DIR}/client/include/vkmill_operations.h.in ${public_header} @ONLY)
  install(FILES ${public_header} TYPE INCLUDE)
endfunction()
list_operations()
