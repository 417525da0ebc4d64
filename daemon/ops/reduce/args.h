/* The parameters of reduce.comp. */
#define MEAN_DIVISOR scalar          /* the number of terms, if ID_MEAN is set */
#define ARG_INDICES_IN ARG_SIDE_IN   /* argmin and argmax: the winners' indices in the last pass */
#define ARG_INDICES_OUT ARG_SIDE_OUT /* the winners' indices in this pass */
#define ARG_PARTIALS ARG_EXTRA       /* finish.glsl: the result of each workgroup */
#define ARG_ARRIVALS ARG_CARRY       /* finish.glsl: counts of the workgroups that have finished */

/* The values of ID_STAGE, which stages.glsl explains. */
#define STAGE_BOTH 0
#define STAGE_THREADS 1
#define STAGE_TEAMS 2
