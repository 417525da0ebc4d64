# vkmill-conformance, and the CTest entries that run it under different settings of the daemon.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(vkmill-conformance ${sources})
target_link_libraries(vkmill-conformance PRIVATE vkmill-model)

if(NOT TARGET vkmilld)
  return()
endif()

set(both_forms ${CMAKE_CURRENT_SOURCE_DIR}/both-forms.sh)
set(conformance $<TARGET_FILE:vkmill-conformance>)
# This prefix runs the rest of its line: with --full if the test's environment has VKMILL_FULL=1,
# and otherwise on half of a sample, without two cases that each take a minute on lavapipe.
set(maybe_full sh -c [[test "$VKMILL_FULL" != 1 || exec "$@" --full &&
    exec "$@" --sample 1000 --shard 1/2 --skip known/large/0: --skip "leftovers/3: reduce"]] sh)
# These filters pick a sort in one workgroup, a long one, and topk's selection by tiles.
set(key_paths --filter "sort/paths/0:" --filter "sort/paths/8:" --filter "topk/paths/1:")
# These pick uneven segments for each operation, and a compaction and runs of many stretches.
set(segment_paths --filter "selection/compact/49:" --filter "selection/runs/49:")
foreach(operation scan reduce softmax sort)
  list(APPEND segment_paths --filter "segments/${operation}/13:")
endforeach()

# lavapipe_test(NAME SUBGROUP SINGLE_PASS [NO_IMPORT] [ENV NAME=VALUE...] [TUNE VALUES] COMMAND ...)
# checks that lavapipe really has that subgroup size, scan path and way of sharing memory, and runs
# with validation. It runs each case on general kernels, and then on specialised ones for the same
# bits. An entry with a tuning, or with a subgroup size other than 8, gets the label `slow`.
function(lavapipe_test name subgroup single_pass)
  cmake_parse_arguments(PARSE_ARGV 3 arg NO_IMPORT TUNE "ENV;COMMAND")
  set(flags --device llvmpipe --validate)
  set(in_place true)
  set(programs $<TARGET_FILE_DIR:vkmilld>)
  set(labels "")
  # Such entries try other kernels on the same host code, and ASan would slow the compiler by half.
  if(arg_TUNE OR NOT subgroup EQUAL 8)
    set(labels slow)
    if(VKMILL_PLAIN_BUILD)
      set(programs ${VKMILL_PLAIN_BUILD}/bin)
    endif()
  endif()
  if(arg_NO_IMPORT)
    list(APPEND flags --no-import)
    set(in_place false)
  endif()
  add_test(NAME conformance.${name}
           COMMAND ${both_forms} ${programs} "${arg_TUNE}" ${flags} -- ${arg_COMMAND}
                   --expect device.subgroup_size=${subgroup}
                   --expect device.single_pass_scan=${single_pass}
                   --expect device.shares_in_place=${in_place})
  math(EXPR vector_bits "32 * ${subgroup}")
  set_property(TEST conformance.${name}
               PROPERTY ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=${vector_bits} ${arg_ENV})
  set_tests_properties(conformance.${name} PROPERTIES TIMEOUT 600 LABELS "${labels}")
endfunction()

# Building pipelines takes most of the time, so only this entry runs many groups. The others run
# what their setting bears on, each with a seed that picks other kernels.
lavapipe_test(main 8 false COMMAND ${maybe_full} ${conformance})
set_tests_properties(conformance.main PROPERTIES TIMEOUT 7200 COST 1000)

lavapipe_test(indices_in_place 8 false
              COMMAND ${conformance} --door lane --filter sort/indices-in-place/)
lavapipe_test(subgroup4 4 false
              COMMAND ${conformance} --seed 4 --sample 40 --filter edges/ ${key_paths}
                      ${segment_paths})
# Forced to 512 bits on a CPU without AVX-512, LLVM 15 crashes as it compiles many kernels, and more
# with its optimiser off. There each case is named, since a sample may take any kernel.
file(STRINGS /proc/cpuinfo avx512 REGEX "avx512f" LIMIT_COUNT 1)
if(avx512)
  set(wide_cases --sample 30 --filter edges/ ${key_paths})
else()
  set(wide_cases edges/scan/18 edges/reduce/101 edges/reduce/125 edges/softmax/12 edges/softmax/13
                 edges/softmax/14 edges/softmax/19 sort/paths/0 topk/paths/1)
  list(TRANSFORM wide_cases REPLACE "(.+)" "--filter=\\1:")
endif()
lavapipe_test(subgroup16 16 false ENV GALLIVM_PERF=
              COMMAND ${conformance} --seed 16 ${wide_cases})
lavapipe_test(nvidia_tuning 8 false TUNE class=nvidia,look_back=0
              COMMAND ${conformance} --seed 32 --sample 60 --filter edges/ --filter "sort/paths/8:"
                      --filter "topk/paths/1:")
lavapipe_test(no_f64_order 8 false TUNE no_f64=1
              COMMAND ${conformance} --door lane --filter "order/33:" --filter "order/37:")
lavapipe_test(no_f64 8 false TUNE no_f64=1
              COMMAND ${conformance} --door lane --seed 64 --sample 1000 --filter f64
                      --expect device.has_f64=false)

# The daemon copies shared buffers here, as it does for a driver that will not import them. Which
# kernel runs makes no difference to that, so these cases take few.
lavapipe_test(no_import 8 false NO_IMPORT
              COMMAND ${conformance} --door lane --filter "same-bits/place/0:"
                      --filter "fusing/small/0:" --filter fusing/ranges/ --filter "chains/3:")

# lavapipe promises no progress between workgroups. On one thread they run in order, so look-back
# must work. On several, a wait may run out, which has to end in an error and not a wrong answer.
lavapipe_test(look_back 8 true TUNE look_back=1 ENV LP_NUM_THREADS=1
              COMMAND ${conformance} --seed 2 --sample 1000 --filter long-scan/ --filter "deep/0:"
                      --filter "order/0:" --filter "order/1:"
                      --filter "same-bits/place/1:" --filter "same-bits/batch/0:"
                      --filter "chains/0:" --filter "chains/1:"
                      --filter sort/long-rows/ --filter "sort/paths/9:" --filter sort/leftovers/
                      --filter "topk/paths/2:" --filter "topk/paths/3:")
# Small workgroups make the chain of running totals as long as it is on billions of elements.
lavapipe_test(look_back_chain 8 true TUNE look_back=1,threads=32,max_threads=32
              ENV LP_NUM_THREADS=1 COMMAND ${conformance} --filter known/creeping/
                                           --filter "order/0:" --filter "order/1:")
lavapipe_test(look_back_racing 8 true TUNE look_back=1 ENV LP_NUM_THREADS=4
              COMMAND ${conformance} --seed 3 --sample 1000 --filter long-scan/
                      --filter sort/paths/ --allow-device-error)

# With these tunings, the small shapes of cases/folds/tilings.c take the paths of the large ones.
# Only the groups that need NVIDIA's 32 items have them, since they double the time to compile a
# kernel.
set(small_tilings ${conformance} --door lane)
foreach(group row-rounds column-rounds further-pass logit-rounds short-columns narrow-rows
              conversions)
  list(APPEND small_tilings --filter tilings/small/${group}/)
endforeach()
lavapipe_test(tilings 8 false TUNE across=32,fold_threads=8192 COMMAND ${small_tilings})
lavapipe_test(tilings_nvidia 8 false TUNE class=nvidia,large_elements=65536,fold_threads=256
              COMMAND ${conformance} --door lane --filter tilings/small/adjacent-rows/
                      --filter tilings/small/narrow-lines/)
lavapipe_test(tilings_waiting 8 true TUNE look_back=1 ENV LP_NUM_THREADS=1
              COMMAND ${conformance} --door lane --filter tilings/small/row-rounds/)
lavapipe_test(tilings_giving_up 8 true TUNE look_back=1,spins=0 ENV LP_NUM_THREADS=4
              COMMAND ${conformance} --filter tilings/giving-up/ --allow-device-error)

# This entry keeps the cases that need a large GPU in working order.
lavapipe_test(huge_scaled_down 8 false COMMAND ${conformance} --huge=17 --sample 4)
set_tests_properties(conformance.huge_scaled_down PROPERTIES LABELS slow)

# Only a full run has these entries. They see every driver, even if the other tests are held to
# one, and go without validation, whose layer a GPU machine may lack.
set(only_full sh -c [[test "$VKMILL_FULL" = 1 && exec "$@" || echo "not a full run"]] sh)
add_test(NAME conformance.gpu
         COMMAND ${only_full} ${both_forms} $<TARGET_FILE_DIR:vkmilld> "" --
                 ${conformance} --full --require-gpu)
add_test(NAME conformance.gpu_restarts
         COMMAND ${only_full} ${CMAKE_CURRENT_SOURCE_DIR}/restarts.sh $<TARGET_FILE_DIR:vkmilld> 30
                 --door lane --require-gpu)
set_tests_properties(conformance.gpu conformance.gpu_restarts PROPERTIES TIMEOUT 7200 RUN_SERIAL ON
                     ENVIRONMENT_MODIFICATION "VK_DRIVER_FILES=unset:;VK_ICD_FILENAMES=unset:"
                     SKIP_REGULAR_EXPRESSION "not a full run;the daemon's device is not a GPU")
