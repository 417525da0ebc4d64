/* Reads and writes a case's name, which has the form OPERATION:DTYPE:SHAPE[:OPTION=VALUE]... */
#pragma once

#include "proto/error.h"
#include "tests/bench/cases/case.h"

#define CASE_NAME_SIZE 256
#define PATTERN_NAME_SIZE 24

/* The list is indexed by `enum key_kind`, and ends with NULL. */
extern const char *const key_kind_names[];

bool case_parse(const char *text, struct bench_case *parsed, struct error *error);
void case_name(const struct bench_case *c, char name[CASE_NAME_SIZE]);
void pattern_name(struct pattern pattern, char name[PATTERN_NAME_SIZE]);
