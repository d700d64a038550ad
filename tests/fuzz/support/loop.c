#include "loop.h"

#include "common/clock.h"
#include "fuzz.h"

static int64_t now_us;

int64_t clock_us(void)
{
    return now_us;
}

int64_t clock_ms(void)
{
    return now_us / 1000;
}

uv_loop_t *loop_begin(void)
{
    now_us = 1000000;
    uv_update_time(uv_default_loop());
    return uv_default_loop();
}

void loop_pass_ms(int64_t ms)
{
    now_us += ms * 1000;
}

/* libuv has no call that runs a timer early, so this reads a field that it calls private. */
void loop_fire(uv_timer_t *timer)
{
    if (!uv_is_active((uv_handle_t *)timer))
        return;
    loop_pass_ms((int64_t)uv_timer_get_due_in(timer));
    if (uv_timer_get_repeat(timer) == 0)
        uv_timer_stop(timer);
    timer->timer_cb(timer);
}

static void fire_if_timer(uv_handle_t *handle, void *unused)
{
    if (handle->type == UV_TIMER)
        loop_fire((uv_timer_t *)handle);
}

static void count(uv_handle_t *handle, void *open_handles)
{
    ++*(int *)open_handles;
}

void loop_fire_all(void)
{
    uv_walk(uv_default_loop(), fire_if_timer, NULL);
}

void loop_end(void)
{
    int open_handles = 0;

    loop_fire_all();
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    uv_walk(uv_default_loop(), count, &open_handles);
    CHECK(open_handles == 0);
}
