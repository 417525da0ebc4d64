vkmill_unit_test(id_window vkmill-daemon)

# These tests drive the server on a real device, through a transport of their own. The linker wraps
# some functions, which lets the tests hold submissions back and make the driver fail.
add_library(server-rig OBJECT rig.c)
target_link_libraries(server-rig PUBLIC vkmill-daemon PkgConfig::cmocka)
foreach(function gpu_block_create gpu_block_destroy gpu_clock_hold gpu_clock_release gpu_free_memory
                 gpu_info gpu_pipeline_create gpu_queue_poll gpu_queue_statuses gpu_queue_submit
                 gpu_queue_wait heap_keep_little heap_keep_much)
  target_link_options(server-rig INTERFACE LINKER:--wrap=${function})
endforeach()
foreach(name faults names order pacing phases pipelines sharing slices spare spill withdraw)
  vkmill_unit_test(server_${name} server-rig)
endforeach()
target_link_options(test_server_spill PRIVATE LINKER:--wrap=host_memory_available)
