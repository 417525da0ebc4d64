/* The groups of cases. Each add_ function is one file of this folder or of its subfolders. */
#pragma once

#include "tests/conformance/fixtures/fixture.h"
#include "tests/conformance/suite.h"

void add_known_cases(struct suite *suite);
void add_segment_cases(struct suite *suite);

/* folds/ has scan, reduce, softmax, sort_offset and copy. */
void add_public_shader_cases(struct suite *suite);
void add_option_cases(struct suite *suite);
void add_edge_cases(struct suite *suite);
void add_same_bits_cases(struct suite *suite);
void add_view_cases(struct suite *suite);
void add_order_cases(struct suite *suite);
void add_tiling_cases(struct suite *suite);

/* keys/ has sort, topk and histogram. */
void add_sort_cases(struct suite *suite);
void add_topk_cases(struct suite *suite);
void add_histogram_cases(struct suite *suite);
void add_key_option_cases(struct suite *suite);

/* selection/ has gather, scatter, map, compact, runs and searchsorted. */
void add_selection_cases(struct suite *suite);
void add_selection_option_cases(struct suite *suite);
void add_scatter_cases(struct suite *suite);

/* elementwise/ has the operators of map, where, arange and fill, and chains of them. */
void add_operator_cases(struct suite *suite);
void add_elementwise_option_cases(struct suite *suite);
void add_fusion_cases(struct suite *suite);

/* jobs/ has what must hold between steps, jobs and clients. */
void add_request_cases(struct suite *suite);
void add_concurrent_cases(struct suite *suite);
void add_chain_cases(struct suite *suite);
/* Runs jobs like the spec alone, and then from several clients at once. Only some have its flaw. */
check_function check_batch;
/* Runs the spec after another client has filled the daemon's free memory with poison. */
check_function check_after_poison;

/* huge/ has arrays of a little over 2^bits elements. Sort, topk and segments take a sixteenth of
 * that, and one sort a quarter. */
void add_huge_fold_cases(struct suite *suite, unsigned bits);
void add_huge_key_cases(struct suite *suite, unsigned bits);
void add_huge_repeat_cases(struct suite *suite, unsigned bits);
