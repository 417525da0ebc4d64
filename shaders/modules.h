/* The compiled kernels, by accumulator. CMakeLists.txt says which accumulators each one has. */
#ifndef SHADERS_MODULES_H
#define SHADERS_MODULES_H

#include "daemon/gpu/kernel.h"

enum accumulator {
    ACC_U32,
    ACC_U64,
    ACC_F32,
    ACC_F64,
    ACC_SCALED32,
    ACC_SCALED64,
    ACC_EMULATED, /* f64 in integers, for a device that has none */
    ACC_COUNT
};

extern const struct shader choose_modules[ACC_COUNT];
extern const struct shader clear_modules[ACC_COUNT];
extern const struct shader convert_modules[ACC_COUNT];
extern const struct shader count_modules[ACC_COUNT];
extern const struct shader cut_modules[ACC_COUNT];
extern const struct shader ends_modules[ACC_COUNT];
extern const struct shader gather_modules[ACC_COUNT];
extern const struct shader histogram_modules[ACC_COUNT];
extern const struct shader long_count_modules[ACC_COUNT];
extern const struct shader long_scan_modules[ACC_COUNT];
extern const struct shader long_sweep_modules[ACC_COUNT];
extern const struct shader long_tiles_modules[ACC_COUNT];
extern const struct shader map_modules[ACC_COUNT];
extern const struct shader mark_modules[ACC_COUNT];
extern const struct shader offsets_modules[ACC_COUNT];
extern const struct shader pick_modules[ACC_COUNT];
extern const struct shader reduce_modules[ACC_COUNT];
extern const struct shader relayout_modules[ACC_COUNT];
extern const struct shader rows_modules[ACC_COUNT];
extern const struct shader scan_modules[ACC_COUNT];
extern const struct shader search_modules[ACC_COUNT];
extern const struct shader segment_fold_modules[ACC_COUNT];
extern const struct shader segment_logits_modules[ACC_COUNT];
extern const struct shader select_modules[ACC_COUNT];
extern const struct shader short_sort_modules[ACC_COUNT];
extern const struct shader softmax_modules[ACC_COUNT];
extern const struct shader summarise_modules[ACC_COUNT];
extern const struct shader sweep_modules[ACC_COUNT];
extern const struct shader take_modules[ACC_COUNT];
extern const struct shader tiny_sort_modules[ACC_COUNT];
extern const struct shader transpose_modules[ACC_COUNT];

#endif
