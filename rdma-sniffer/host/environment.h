/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef ENVIRONMENT_H
#define ENVIRONMENT_H

#include "base/message.h"

/*
 * libibverbs and its providers load libraries and write files that the environment names, even in
 * a program that runs with more privilege than its caller. This fails where that would be abused,
 * and must pass before any other use of libibverbs or sysfs.
 */
int environment_check(struct sniffer_message *message);

#endif
