# Writes the SPIR-V files of MODULES to OUTPUT as the tables that modules.h declares.
set(text [[
#include "shaders/modules.h"
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n.balign 4\n" #name ": .incbin \"" path "\"\n.popsection");      \
    extern const uint32_t name[] __attribute__((visibility("hidden")))
]])
set(kernels)
foreach(module ${MODULES})
  get_filename_component(name ${module} NAME_WE)
  file(SIZE ${module} size)
  string(APPEND text "EMBED(${name}, \"${module}\");\n")
  if(name MATCHES ^general_)
    string(APPEND text "static const struct shader ${name}_module = "
           "{\"${name}\", ${name}, ${size}, NULL};\n")
    continue()
  endif()

  string(REGEX MATCH "(.*)_(.*)" name ${name})
  string(TOUPPER ACC_${CMAKE_MATCH_2} accumulator)
  list(APPEND kernels ${CMAKE_MATCH_1})
  string(APPEND rows_${CMAKE_MATCH_1}
         "[${accumulator}] = {\"${name}\", ${name}, ${size}, &general_${name}_module},\n")
endforeach()
list(REMOVE_DUPLICATES kernels)
foreach(kernel ${kernels})
  string(APPEND text "const struct shader ${kernel}_modules[ACC_COUNT] = {\n${rows_${kernel}}};\n")
endforeach()
file(WRITE ${OUTPUT} "${text}")
