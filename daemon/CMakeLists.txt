pkg_check_modules(vulkan REQUIRED IMPORTED_TARGET vulkan)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)

# Everything below the transports, as a library for the unit tests.
add_library(vkmill-core STATIC
            core/batcher.c core/buffers.c core/cache_file.c core/check.c core/client.c core/core.c
            core/id_window.c core/memory.c core/pipelines.c core/prepare.c core/report.c
            core/scheduler.c core/task.c
            gpu/adapter.c gpu/block.c gpu/device.c gpu/pipeline.c gpu/pool.c gpu/queue.c
            gpu/record.c gpu/sanitizer.c
            directory.c log.c)
target_link_libraries(vkmill-core PUBLIC vkmill-ops vkmill-proto PkgConfig::libuv
                      PRIVATE PkgConfig::vulkan)

add_executable(vkmilld main.c options.c transport/nng.c)
target_link_libraries(vkmilld PRIVATE vkmill-core Deps::nng)
install(TARGETS vkmilld RUNTIME)
