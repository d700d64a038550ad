#pragma once

#include <stdint.h>

/* Monotonic, and counting the time that the machine was suspended. */
int64_t clock_us(void);
int64_t clock_ms(void);

/* A signal cuts it short. */
void clock_sleep_ms(int64_t ms);
