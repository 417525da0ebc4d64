/* The choices of reduce's option `op`. Include proto/operations.h, which includes this file. */
enum fold {
    FOLD_SUM,
    FOLD_PROD,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_MEAN,
    FOLD_ARGMIN,
    FOLD_ARGMAX,
    FOLD_LOGSUMEXP
};
static const char *const fold_names[] = {"sum",    "prod",   "min",       "max", "mean",
                                         "argmin", "argmax", "logsumexp", NULL};
static const unsigned fold_traits[sizeof fold_names / sizeof *fold_names] = {
    [FOLD_SUM] = TRAIT_ADDS,
    [FOLD_PROD] = TRAIT_MULTIPLIES,
    [FOLD_ARGMIN] = TRAIT_POSITIONS,
    [FOLD_ARGMAX] = TRAIT_POSITIONS};
