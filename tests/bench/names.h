/* A case's text form: OPERATION:DTYPE:SHAPE[:OPTION=VALUE]... */
#ifndef BENCH_NAMES_H
#define BENCH_NAMES_H

#include "cases.h"
#include "proto/error.h"

#define CASE_NAME_SIZE 256
#define PATTERN_NAME_SIZE 24

extern const char *const work_names[];
extern const char *const key_kind_names[];

bool case_parse(const char *text, struct bench_case *parsed, struct error *error);
void case_name(const struct bench_case *c, char name[CASE_NAME_SIZE]);
void pattern_name(struct pattern pattern, char name[PATTERN_NAME_SIZE]);

#endif
