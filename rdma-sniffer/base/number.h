/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers as users type them. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdint.h>

/* Unlike strtoull() alone, takes no sign. Too many digits give UINT64_MAX, and none give 0. */
uint64_t read_number(const char *text, const char **rest);

/* Bytes, from a whole number with K, M or G. 0 if it is none, or over 1024G. */
uint64_t parse_size(const char *text);

#endif
