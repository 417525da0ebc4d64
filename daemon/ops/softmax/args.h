/* The parameters of the kernels of softmax and logsumexp. */
#define LOGIT_SCALE scalar /* the bits of a float made from the temperature: see weights.glsl */
#define ARG_MASK ARG_EXTRA
#define MASK_STRIDES out_strides   /* along [outer, extent, inner] */
#define ARG_MAXIMA ARG_CARRY       /* each line's maximum, from an earlier dispatch */
#define ARG_SUMS_IN ARG_SIDE_IN    /* sums of exponentials, from an earlier dispatch */
#define ARG_SUMS_OUT ARG_SIDE_OUT  /* the sums that summarise.comp writes */
#define ARG_SUMMARIES ARG_SIDE_OUT /* each segment's maximum and sum, from an earlier dispatch */
#define FLAG_MASKED_ZERO 8         /* A line that is all masked gives zeroes, and not NaN. */
#define FLAG_LOGSUMEXP 16          /* summarise.comp writes the logsumexp, and no sums. */
