file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(vkmill-load ${sources})
target_link_libraries(vkmill-load PRIVATE vkmill-client Threads::Threads)
vkmill_installed(vkmill-load)
vkmill_optimise_at_link(vkmill-load)
install(TARGETS vkmill-load RUNTIME COMPONENT load)

# Checking results must cost little, and the CPU must be a fair baseline, in any kind of build.
set_source_files_properties(dataset.c PROPERTIES COMPILE_OPTIONS "-O3;-funroll-loops")
set_source_files_properties(cpu_kernels.c PROPERTIES COMPILE_OPTIONS "-O3;-ffast-math")
