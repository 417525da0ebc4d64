#include "client/lib/permit.h"

static _Thread_local struct permit *adopted;

void permit_init(struct permit *permit) {
    atomic_init(&permit->is_revoked, false);
    permit->writers = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

void permit_destroy(struct permit *permit) {
    pthread_rwlock_destroy(&permit->writers);
}

struct permit *permit_adopt(struct permit *permit) {
    struct permit *earlier = adopted;
    adopted = permit;
    return earlier;
}

void permit_revoke(struct permit *permit) {
    permit->is_revoked = true;
    pthread_rwlock_wrlock(&permit->writers);
    pthread_rwlock_unlock(&permit->writers);
}

bool permit_check(struct error *error) {
    return !adopted || !adopted->is_revoked ||
           FAIL(error, VKM_CANCELLED, "the call was interrupted");
}

bool permit_begin_write(struct error *error) {
    if (adopted)
        pthread_rwlock_rdlock(&adopted->writers);
    if (permit_check(error))
        return true;
    permit_end_write();
    return false;
}

void permit_end_write(void) {
    if (adopted)
        pthread_rwlock_unlock(&adopted->writers);
}
