# Compiles every .comp file here and in daemon/ops, and embeds the SPIR-V in vkmill-shaders.
# A shader lists its variants in a line such as "// Accumulators: u32 u64". Each gives a specialised
# and a general module, named like scan_u32 and general_scan_u32, so file names must be unique.
# A line such as "// Fused: u64" lists the variants that can also compute their input from an
# expression. Those are named like fused_scan_u64, and fused_no64_scan_u64 for devices without f64.
# A line such as "// Polled: f32" lists those that also have a polled form, like polled_scan_f32.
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
  set(text "#version 460\n#extension GL_GOOGLE_include_directive : require\n#include \"${path}\"\n")
  if(-DPOLLED IN_LIST ARGN)
    string(APPEND text "#include \"shaders/polling/serve.glsl\"\n")
  endif()
  file(CONFIGURE OUTPUT ${source} CONTENT "${text}")
  add_custom_command(
    OUTPUT ${module}
    COMMAND ${GLSLANG} --quiet --target-env vulkan1.2 ${ARGN} -I${PROJECT_SOURCE_DIR}
            --depfile ${module}.d -o ${module} ${source}
    DEPENDS ${source}
    DEPFILE ${module}.d
    VERBATIM)
endfunction()

# add_forms(NAME SHADER DEFINE...) adds the general and the specialised module.
macro(add_forms name shader)
  add_module(general_${name} ${shader} ${ARGN} -DGENERAL)
  add_module(${name} ${shader} ${ARGN})
endmacro()

# listed(RESULT SHADER LABEL) gives the words of the shader's line "// LABEL: ...".
function(listed result shader label)
  file(STRINGS ${shader} line REGEX "^// ${label}: ")
  string(REGEX REPLACE "^.*: " "" line "${line}")
  separate_arguments(words UNIX_COMMAND "${line}")
  set(${result} ${words} PARENT_SCOPE)
endfunction()

set(modules)
foreach(shader ${shaders})
  get_filename_component(name ${shader} NAME_WE)
  listed(accumulators ${shader} Accumulators)
  listed(fused ${shader} Fused)
  listed(polled ${shader} Polled)
  if(NOT accumulators)
    message(SEND_ERROR "${shader} needs a line such as \"// Accumulators: u32 u64\".")
  endif()
  foreach(accumulator ${accumulators})
    string(TOUPPER -DACC_${accumulator} defines)
    string(REPLACE SCALED "SCALED;-DACC_F" defines ${defines})
    if(accumulator IN_LIST fused AND NOT accumulator STREQUAL emulated)
      add_forms(fused_${name}_${accumulator} ${shader} ${defines} -DFUSED -DHAS_F64=1)
    endif()
    if(accumulator IN_LIST fused AND NOT accumulator MATCHES "^(f|scaled)64$")
      add_forms(fused_no64_${name}_${accumulator} ${shader} ${defines} -DFUSED)
    endif()
    add_module(general_${name}_${accumulator} ${shader} ${defines} -DGENERAL)
    if(accumulator IN_LIST polled)
      add_module(polled_${name}_${accumulator} ${shader} ${defines} -DPOLLED)
    endif()
    add_module(${name}_${accumulator} ${shader} ${defines})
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
