pkg_check_modules(vulkan REQUIRED IMPORTED_TARGET vulkan)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)

# Everything below the transports, as a library for the unit tests.
add_library(vkmill-core STATIC
            core/admit.c core/attach.c core/batcher.c core/buffers.c core/cache_file.c
            core/catalog.c core/client.c core/commands.c core/core.c core/fair.c core/hazards.c
            core/id_window.c core/links.c core/memo.c core/memory.c core/naming.c core/phases.c
            core/pipelines.c core/placement.c core/prepare.c core/ranking.c core/recipe.c
            core/report.c core/scheduler.c core/sharing.c core/task.c core/turn.c core/twins.c
            core/withdraw.c
            gpu/adapter.c gpu/agenda.c gpu/block.c gpu/device.c gpu/family.c gpu/frame.c
            gpu/pipeline.c gpu/pool.c gpu/prune.c gpu/queue.c gpu/record.c gpu/sanitizer.c
            directory.c log.c)
target_link_libraries(vkmill-core PUBLIC vkmill-ops vkmill-proto PkgConfig::libuv
                      PRIVATE PkgConfig::vulkan)

add_executable(vkmilld main.c options.c transport/lane.c transport/lane_rings.c transport/nng.c
               transport/ringers.c)
target_link_libraries(vkmilld PRIVATE vkmill-core Deps::nng)
install(TARGETS vkmilld RUNTIME)
