add_library(vkmill-ops STATIC
            broadcast.c builder.c catalogue.c compact.c copy.c dense.c faults.c fold.c gather.c
            geometry.c grid.c histogram.c keys.c logits.c map.c operation.c ops.c radix.c reduce.c
            rows.c scan.c searchsorted.c segment_folds.c segment_sort.c segments.c select.c
            softmax.c sort.c sort_offset.c topk.c tuning.c views.c)
target_link_libraries(vkmill-ops PUBLIC vkmill-proto vkmill-shaders)
