add_library(vkmill-ops STATIC builder.c copy.c dense.c fold.c geometry.c logits.c operation.c ops.c
            reduce.c scan.c softmax.c sort_offset.c tuning.c)
target_link_libraries(vkmill-ops PUBLIC vkmill-proto vkmill-shaders)
