/* An event loop on which no time passes unless the harness says so. It also stands in for base/clock. */
#pragma once

#include <stdint.h>
#include <uv.h>

/* Resets the clock. */
uv_loop_t *loop_begin(void);

/* Calls the timer, or every timer, if it is active, with the clock moved on to when it is due. */
void loop_fire(uv_timer_t *timer);
void loop_fire_all(void);

void loop_pass_ms(int64_t ms);

/* Fires the timers that are left, and checks that every handle is then closed. */
void loop_end(void);
