/*
 * A backend that wakes on a busy worker's core may wait there until the scheduler's next tick, for
 * several milliseconds, even while another core is idle. A sleep of any length lets it in.
 *
 * Compressing one chunk takes longer than a backend should wait, so a timer's signal takes the
 * breaks. Core's timeouts repeat only by whole milliseconds. A lower priority does not shorten
 * the wait, and sched_yield() may cost the worker the rest of each time slice.
 */
#include "postgres.h"

#include "maintenance/breaks.h"

#ifdef __linux__

#include <signal.h>
#include <time.h>

#include "miscadmin.h"

#define SHORTEST_STRETCH_US 200
#define LONGEST_STRETCH_US 10000

/* The signals end by themselves, so a long system call that they restart gets to finish. */
#define BREAKS_A_RENEWAL 400

#define SLEPT_MASK 0x3FFFFFFF

static timer_t timer;
static bool has_timer;
static volatile sig_atomic_t breaks_left;
static volatile sig_atomic_t slept_us; /* only the signal's handler writes it; it wraps */

/* A long break shows that every core is busy. Working as long keeps the worker its share. */
static void begin_stretch(int64 break_us)
{
    int64 stretch_us = Min(Max(break_us, SHORTEST_STRETCH_US), LONGEST_STRETCH_US);
    const struct itimerspec once = {.it_value.tv_nsec = stretch_us * 1000};

    (void)timer_settime(timer, 0, &once, NULL);
}

static int64 now_us(void)
{
    struct timespec now;

    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void take_break(int signal)
{
    const struct timespec shortest = {.tv_nsec = 1};
    int saved_errno = errno;
    int64 start = now_us();

    /* Others may be waiting for a lightweight lock, which holds interrupts off. */
    if (INTERRUPTS_CAN_BE_PROCESSED())
        (void)nanosleep(&shortest, NULL);

    int64 break_us = now_us() - start;

    slept_us = (sig_atomic_t)((slept_us + break_us) & SLEPT_MASK);
    if (--breaks_left > 0)
        begin_stretch(break_us);
    errno = saved_errno;
}

static bool create_timer(void)
{
    struct sigaction action = {.sa_handler = take_break, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};

    /* No other handler may run, and jump out, before this one has set the timer again. */
    (void)sigfillset(&action.sa_mask);
    return sigaction(SIGRTMIN, &action, NULL) == 0 &&
           timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
}

double breaks_renew(void)
{
    static int reported_us;
    int before = reported_us;

    if (!has_timer)
        has_timer = create_timer();
    if (has_timer && breaks_left < BREAKS_A_RENEWAL / 2) {
        breaks_left = BREAKS_A_RENEWAL;
        begin_stretch(0);
    }
    reported_us = slept_us;
    return ((reported_us - before) & SLEPT_MASK) / 1000.0;
}

#else

double breaks_renew(void)
{
    return 0;
}

#endif
