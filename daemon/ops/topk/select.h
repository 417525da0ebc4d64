/* Narrowing long rows down to the keys that can be among the first in order. */
#ifndef OPS_SELECT_H
#define OPS_SELECT_H

#include "daemon/ops/common/keys.h"

/* Returns candidates that keep their order in the row, with their u32 positions if those are
 * wanted, and sets ordering->length to their number. Where sorting everything is as quick, it
 * returns the keys as they are. */
struct records build_selection(struct builder *builder, struct ordering *ordering,
                               struct array keys, bool with_positions);

#endif
