/* The parameters of take.comp. */
#define AXIS_LENGTH inner    /* the length of the axis of x that the indices run along */
#define AXIS_STRIDE scalar   /* that axis's stride, in elements */
#define FAULT_OUTSIDE_AXIS 4 /* An index is out of range. */
