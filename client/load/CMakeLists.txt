add_executable(vkmill-load check.c cpu.c cpu_kernels.c crew.c figures.c histogram.c job.c loops.c
               main.c options.c plan.c process.c progress.c report.c roles.c run.c session.c
               status.c tape.c values.c workload.c)
target_link_libraries(vkmill-load PRIVATE vkmill-client Threads::Threads)
vkmill_installed(vkmill-load)
install(TARGETS vkmill-load RUNTIME COMPONENT load)

# The checks must cost little, and the CPU must be a fair rival, in any kind of build.
set_source_files_properties(tape.c PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(cpu_kernels.c PROPERTIES COMPILE_OPTIONS "-O3;-ffast-math")
