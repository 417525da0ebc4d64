/* Loops that should use the widest vectors that are common, in a build for any x86-64. */
#ifndef LOAD_VECTOR_H
#define LOAD_VECTOR_H

/* The loader picks a clone before ThreadSanitizer has started, which crashes it. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

#endif
