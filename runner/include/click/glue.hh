#pragma once
#include <click/config.h>

/// Prints a line on standard error.
void click_chatter(const char *format, ...) __attribute__((format(printf, 1, 2)));

/// The number of the calling thread; 0 outside the driver.
unsigned click_current_cpu_id();
inline unsigned click_max_cpu_ids() {
    return 256;
}
