/* The parameters of search.comp. */
#define SORTED_LENGTH inner  /* the number of keys in each sorted row */
#define SORTED_STRIDE scalar /* the distance between neighbouring keys, in elements */
#define FLAG_RIGHT 4         /* A query goes after the keys that equal it. */
