#include "tests/conformance/cases/jobs/chain_templates.h"

/* clang-format off */
#define TEXT(name, word) {name, VKM_ARG_TEXT, {.text = (word)}}
#define INT(name, number) {name, VKM_ARG_INT, {.i = (number)}}
#define FLAG(name) {name, VKM_ARG_BOOL, {.u = 1}}
#define OP(word) .options = {TEXT("op", word)}
#define ON(name, tensor) .operation = (name), .inputs = {{"x", tensor}}
#define WITH(name, tensor, other_name, other) \
    .operation = (name), .inputs = {{"x", tensor}, {other_name, other}}
#define MAP(word, a, b) {.operation = "map", .inputs = {{"a", a}, {"b", b}}, OP(word)}
#define MAP_SCALAR(word, a, scalar) \
    {.operation = "map", .inputs = {{"a", a}}, .options = {TEXT("op", word), INT("scalar", scalar)}}
#define KEEP(tensor) {WITH("compact", tensor, "mask", MASK)}
/* These steps give the kept floats as KEPT, and the runs of the sorted kept keys as STEP_4. */
#define GROUPS \
    KEEP(FLOATS), KEEP(KEYS), {ON("sort", STEP_2), .output = "keys"}, {ON("runs", STEP_3)}

const struct chain_template chain_templates[] = {
    {"scan", true, {KEEP(FLOATS), {ON("scan", KEPT)}}},
    {"reverse scan", false,
     {KEEP(KEYS), {ON("scan", KEPT), .options = {FLAG("reverse"), FLAG("exclusive")}}}},
    {"sum", false, {KEEP(FLOATS), {ON("reduce", KEPT)}}},
    {"mean", true, {KEEP(FLOATS), {ON("reduce", KEPT), OP("mean")}}},
    {"max", false, {KEEP(FLOATS), {ON("reduce", KEPT), OP("max")}}},
    {"argmax", true, {KEEP(FLOATS), {ON("reduce", KEPT), OP("argmax")}}},
    {"logsumexp", false, {KEEP(FLOATS), {ON("reduce", KEPT), OP("logsumexp")}}},
    {"softmax", true, {KEEP(FLOATS), {ON("softmax", KEPT)}}},
    {"masked softmax", false,
     {KEEP(FLOATS), MAP_SCALAR("gt", KEPT, 0), {WITH("softmax", KEPT, "mask", STEP_2)}}},
    {"copy", false, {KEEP(FLOATS), {ON("copy", KEPT), .options = {TEXT("out_dtype", "f16")}}}},
    {"sort and gather", true,
     {KEEP(FLOATS), {ON("sort", KEPT), .options = {FLAG("descending")}, .output = "indices"},
      {WITH("gather", KEPT, "indices", STEP_2)}}},
    {"sort of pairs", false,
     {KEEP(KEYS), KEEP(FLOATS), {WITH("sort", KEPT, "values", STEP_2), .output = "values"}}},
    {"topk", true,
     {KEEP(FLOATS), {ON("topk", KEPT), .options = {INT("k", FEWEST_KEPT)}, .output = "indices"}}},
    {"histogram", true, {KEEP(KEYS), {ON("histogram", KEPT), .options = {INT("bins", KEY_BINS)}}}},
    {"sort_offset of tiles", false,
     {KEEP(KEYS), {ON("histogram", KEPT), .options = {TEXT("bits", "0:4"), INT("tile", 1000)}},
      {.operation = "sort_offset", .inputs = {{"counts", STEP_2}}}}},
    {"gather by kept keys", false, {KEEP(KEYS), {WITH("gather", FLOATS, "indices", KEPT)}}},
    {"gather from kept", false,
     {KEEP(FLOATS), MAP_SCALAR("mul", KEYS, 0), {WITH("gather", KEPT, "indices", STEP_2)}}},
    {"map of two", false, {KEEP(FLOATS), KEEP(FLOATS), MAP("add", KEPT, STEP_2)}},
    {"centring", true, {KEEP(FLOATS), {ON("reduce", KEPT), OP("mean")}, MAP("sub", KEPT, STEP_2)}},
    {"compact", true,
     {KEEP(FLOATS), MAP_SCALAR("gt", KEPT, 0), {WITH("compact", KEPT, "mask", STEP_2)}}},
    {"runs", false, {KEEP(KEYS), {ON("runs", KEPT)}}},
    {"search in kept", true,
     {KEEP(FLOATS), {ON("sort", KEPT), .output = "keys"},
      {WITH("searchsorted", STEP_2, "queries", FLOATS)}}},
    {"search for kept", false,
     {KEEP(FLOATS), {ON("sort", FLOATS), .output = "keys"},
      {WITH("searchsorted", STEP_2, "queries", KEPT), .options = {FLAG("right")}}}},
    {"sums of groups", true, {GROUPS, {WITH("reduce", KEPT, "segments", STEP_4)}}},
    {"scans of groups", false, {GROUPS, {WITH("scan", KEPT, "segments", STEP_4)}}},
    {"softmax of groups", false, {GROUPS, {WITH("softmax", KEPT, "segments", STEP_4)}}},
    {"sorts of groups", false,
     {GROUPS, {WITH("sort", KEPT, "segments", STEP_4), .output = "indices"}}},
    {"sums of all runs", false, {{ON("runs", KEYS)}, {WITH("reduce", FLOATS, "segments", KEPT)}}},
    {"top-p", false,
     {KEEP(FLOATS), {ON("softmax", KEPT)},
      {ON("sort", STEP_2), .options = {FLAG("descending")}, .output = "keys"},
      {ON("scan", STEP_3), .options = {FLAG("exclusive")}},
      {.operation = "map", .inputs = {{"a", STEP_4}},
       .options = {TEXT("op", "lt"), {"scalar", VKM_ARG_FLOAT, {.f = 0.9}}}},
      {WITH("compact", STEP_3, "mask", STEP_5)}}},
    {0},
};
/* clang-format on */
