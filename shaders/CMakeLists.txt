# Another build's library of them, which is only data, saves a second build from compiling them.
if(VKMILL_PLAIN_BUILD)
  add_library(vkmill-shaders STATIC IMPORTED GLOBAL)
  set_target_properties(vkmill-shaders PROPERTIES
                        IMPORTED_LOCATION ${VKMILL_PLAIN_BUILD}/shaders/libvkmill-shaders.a
                        INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
  return()
endif()

find_program(GLSLANG NAMES glslang glslangValidator)
if(NOT GLSLANG)
  message(SEND_ERROR "vkmill needs glslang. On Debian and Ubuntu, install glslang-tools.")
endif()
file(GLOB includes CONFIGURE_DEPENDS *.h */*.glsl)
set(modules)

# kernel(FILE ACCUMULATOR...) compiles two modules for each accumulator, named like scan_u32 and
# general_scan_u32.
function(kernel file)
  get_filename_component(name ${file} NAME_WE)
  foreach(accumulator ${ARGN})
    string(TOUPPER -DACC_${accumulator} defines)
    string(REPLACE SCALED "SCALED;-DACC_F" defines ${defines})
    foreach(prefix "" general_)
      set(module ${CMAKE_CURRENT_BINARY_DIR}/${prefix}${name}_${accumulator}.spv)
      string(REPLACE general_ -DGENERAL form "${prefix}")
      add_custom_command(
        OUTPUT ${module}
        COMMAND ${GLSLANG} --quiet --target-env vulkan1.2 ${defines} ${form}
                -I${CMAKE_CURRENT_SOURCE_DIR} -o ${module} ${CMAKE_CURRENT_SOURCE_DIR}/${file}
        DEPENDS ${file} ${includes}
        VERBATIM)
      list(APPEND modules ${module})
    endforeach()
  endforeach()
  set(modules ${modules} PARENT_SCOPE)
endfunction()

kernel(compact/mark.comp u32 u64)
kernel(compact/pick.comp u32 u64)
kernel(copy/clear.comp u32)
kernel(copy/convert.comp u32 u64 f64 emulated)
kernel(copy/relayout.comp u32 u64 f64 emulated)
kernel(copy/transpose.comp u32 u64 f64 emulated)
kernel(gather/take.comp u32 u64 f64 emulated)
kernel(histogram/histogram.comp u32 u64)
kernel(map/map.comp u32 u64 f64 emulated)
kernel(reduce/reduce.comp u32 u64 f32 f64 emulated scaled32 scaled64)
kernel(scan/scan.comp u32 u64 f32 f64 emulated scaled32 scaled64)
kernel(searchsorted/search.comp u32 u64 f64 emulated)
kernel(segments/cut.comp u32)
kernel(segments/ends.comp u32)
kernel(segments/long_count.comp u32 u64)
kernel(segments/long_scan.comp u32)
kernel(segments/long_sweep.comp u32 u64)
kernel(segments/long_tiles.comp u32)
kernel(segments/offsets.comp u32)
kernel(segments/segment_fold.comp u32 u64 f32 f64 emulated scaled32 scaled64)
kernel(segments/segment_logits.comp f32 f64)
kernel(segments/short_sort.comp u32 u64)
kernel(segments/tiny_sort.comp u32 u64)
kernel(softmax/softmax.comp f32 f64)
kernel(softmax/summarise.comp f32 f64)
kernel(sort/count.comp u32 u64)
kernel(sort/gather.comp u32)
kernel(sort/rows.comp u32 u64)
kernel(sort/sweep.comp u32 u64)
kernel(topk/choose.comp u32)
kernel(topk/select.comp u32 u64)

add_custom_command(
  OUTPUT modules.c
  COMMAND ${CMAKE_COMMAND} "-DMODULES=${modules}" -DOUTPUT=modules.c
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${modules} embed.cmake
  VERBATIM)
add_library(vkmill-shaders STATIC ${CMAKE_CURRENT_BINARY_DIR}/modules.c)
target_include_directories(vkmill-shaders PUBLIC ${PROJECT_SOURCE_DIR})
