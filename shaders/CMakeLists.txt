# Compiles every .comp file here and in daemon/ops, and embeds the SPIR-V in vkmill-shaders.
# A shader lists its variants in a line such as "// Accumulators: u32 u64". Each gives a specialised
# and a general module, named like scan_u32 and general_scan_u32, so file names must be unique.
set(ops ${PROJECT_SOURCE_DIR}/daemon/ops)
file(GLOB_RECURSE shaders CONFIGURE_DEPENDS *.comp ${ops}/*.comp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shaders})

set(declarations)
foreach(shader ${shaders})
  get_filename_component(name ${shader} NAME_WE)
  string(APPEND declarations "extern const struct shader ${name}_modules[ACC_COUNT];\n")
endforeach()
configure_file(modules.h.in modules.h @ONLY)
set(include_directories ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

# The library is only data, so a sanitizer's build borrows the plain build's.
if(VKMILL_PLAIN_BUILD)
  add_library(vkmill-shaders STATIC IMPORTED GLOBAL)
  set_target_properties(vkmill-shaders PROPERTIES
                        IMPORTED_LOCATION ${VKMILL_PLAIN_BUILD}/shaders/libvkmill-shaders.a
                        INTERFACE_INCLUDE_DIRECTORIES "${include_directories}")
  return()
endif()

find_program(GLSLANG NAMES glslang glslangValidator)
if(NOT GLSLANG AND NOT VKMILL_FUZZ)
  message(SEND_ERROR "vkmill needs glslang. On Debian and Ubuntu, install glslang-tools.")
endif()

# add_module(NAME SHADER DEFINE...) compiles SHADER to NAME.spv, and appends that to `modules`.
function(add_module name shader)
  set(module ${CMAKE_CURRENT_BINARY_DIR}/${name}.spv)
  set(modules ${modules} ${module} PARENT_SCOPE)
  if(VKMILL_FUZZ)
    # The fuzzers plan jobs but run none, so each module is a placeholder of one word.
    file(CONFIGURE OUTPUT ${module} CONTENT "none")
    return()
  endif()
  # This wrapper has the two lines that GLSL needs before any #include.
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${shader})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.comp)
  file(CONFIGURE OUTPUT ${source} CONTENT
       "#version 460\n#extension GL_GOOGLE_include_directive : require\n#include \"${path}\"\n")
  add_custom_command(
    OUTPUT ${module}
    COMMAND ${GLSLANG} --quiet --target-env vulkan1.2 ${ARGN} -I${PROJECT_SOURCE_DIR}
            --depfile ${module}.d -o ${module} ${source}
    DEPENDS ${source}
    DEPFILE ${module}.d
    VERBATIM)
endfunction()

set(modules)
foreach(shader ${shaders})
  get_filename_component(name ${shader} NAME_WE)
  file(STRINGS ${shader} line REGEX "^// Accumulators: ")
  if(NOT line)
    message(SEND_ERROR "${shader} needs a line such as \"// Accumulators: u32 u64\".")
  endif()
  string(REGEX REPLACE "^.*: " "" line "${line}")
  separate_arguments(accumulators UNIX_COMMAND "${line}")
  foreach(accumulator ${accumulators})
    string(TOUPPER -DACC_${accumulator} defines)
    string(REPLACE SCALED "SCALED;-DACC_F" defines ${defines})
    add_module(${name}_${accumulator} ${shader} ${defines})
    add_module(general_${name}_${accumulator} ${shader} ${defines} -DGENERAL)
  endforeach()
endforeach()

add_custom_command(
  OUTPUT modules.c
  COMMAND ${CMAKE_COMMAND} "-DMODULES=${modules}" -DOUTPUT=modules.c
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${modules} embed.cmake
  VERBATIM)
add_library(vkmill-shaders STATIC ${CMAKE_CURRENT_BINARY_DIR}/modules.c)
target_include_directories(vkmill-shaders PUBLIC ${include_directories})
