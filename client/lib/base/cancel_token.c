#include "client/lib/base/cancel_token.h"

static _Thread_local struct cancel_token *adopted;

void cancel_token_init(struct cancel_token *token) {
    atomic_init(&token->is_cancelled, false);
    token->writers = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

void cancel_token_destroy(struct cancel_token *token) {
    pthread_rwlock_destroy(&token->writers);
}

struct cancel_token *cancel_token_adopt(struct cancel_token *token) {
    struct cancel_token *earlier = adopted;
    adopted = token;
    return earlier;
}

void cancel_token_cancel(struct cancel_token *token) {
    token->is_cancelled = true;
    pthread_rwlock_wrlock(&token->writers);
    pthread_rwlock_unlock(&token->writers);
}

bool cancel_token_check(struct error *error) {
    return !adopted || !adopted->is_cancelled ||
           FAIL(error, VKM_CANCELLED, "the call was interrupted");
}

bool cancel_token_begin_write(struct error *error) {
    if (adopted)
        pthread_rwlock_rdlock(&adopted->writers);
    if (cancel_token_check(error))
        return true;
    cancel_token_end_write();
    return false;
}

void cancel_token_end_write(void) {
    if (adopted)
        pthread_rwlock_unlock(&adopted->writers);
}
