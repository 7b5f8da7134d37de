/*
 * An index's bulk deletion waits for a cleanup lock for as long as a cursor pins the page. Neither
 * lock_timeout nor the deadlock check knows of that wait, and no index method can be asked to skip
 * it. So a timeout watches this backend's wait event, and cancels the work.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "compat.h"
#include "table/vacuum/pin_timeout.h"
#include "storage/relation/subtransaction.h"

/* A scan that is running leaves its page well within this many ticks. */
#define TICK_MS 10
#define PATIENT_TICKS 10

static volatile sig_atomic_t ticks_waited;
static volatile sig_atomic_t gave_up;

/* Runs in a signal handler, in which core also sets the latch. */
static void tick(void)
{
    ticks_waited = *my_wait_event_info == COMPAT_WAIT_BUFFER_PIN ? ticks_waited + 1 : 0;
    if (ticks_waited < PATIENT_TICKS || gave_up || QueryCancelPending)
        return;
    gave_up = true;
    QueryCancelPending = true;
    InterruptPending = true;
}

typedef struct Watched {
    void (*work)(void *arg);
    void *arg;
} Watched;

static void run_watched(void *arg)
{
    static TimeoutId timeout = MAX_TIMEOUTS;
    const Watched *watched = arg;

    if (timeout == MAX_TIMEOUTS)
        timeout = RegisterTimeout(USER_TIMEOUT, tick);
    enable_timeout_every(timeout, TimestampTzPlusMilliseconds(GetCurrentTimestamp(), TICK_MS),
                         TICK_MS);
    PG_TRY();
    {
        watched->work(watched->arg);
    }
    PG_FINALLY();
    {
        disable_timeout(timeout, false);
    }
    PG_END_TRY();

    /* A cancellation that came just as the pin went must not reach the caller. */
    CHECK_FOR_INTERRUPTS();
}

bool pin_timeout_try(void (*work)(void *arg), void *arg)
{
    ticks_waited = 0;
    gave_up = false;

    ErrorData *error = subtransaction_try(run_watched, &(Watched){work, arg});

    if (error != NULL && !(gave_up && error->sqlerrcode == ERRCODE_QUERY_CANCELED))
        ReThrowError(error);
    return error == NULL;
}
