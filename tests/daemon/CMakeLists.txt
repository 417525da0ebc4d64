foreach(name batcher cache_file id_window meters placement pool)
  vkmill_unit_test(${name} vkmill-core)
endforeach()

# These drive the core on a real device, through a door of their own. Wrapping some calls lets them
# hold submissions back and make the driver fail.
add_library(core-rig OBJECT rig.c)
target_link_libraries(core-rig PUBLIC vkmill-core PkgConfig::cmocka)
foreach(function gpu_block_create gpu_block_destroy gpu_clock_hold gpu_clock_release gpu_free_memory
                 gpu_info gpu_pipeline_create gpu_queue_poll gpu_queue_statuses gpu_queue_submit
                 gpu_queue_wait heap_keep_little heap_keep_much)
  target_link_options(core-rig INTERFACE LINKER:--wrap=${function})
endforeach()
vkmill_unit_test(core_faults core-rig)
vkmill_unit_test(core_names core-rig)
vkmill_unit_test(core_order core-rig)
vkmill_unit_test(core_pacing core-rig)
vkmill_unit_test(core_phases core-rig)
vkmill_unit_test(core_pipelines core-rig)
vkmill_unit_test(core_sharing core-rig)
vkmill_unit_test(core_spare core-rig)
vkmill_unit_test(core_withdraw core-rig)
