#pragma once
#include <click/config.h>

/// Prints a line on standard error.
void click_chatter(const char *format, ...) __attribute__((format(printf, 1, 2)));
