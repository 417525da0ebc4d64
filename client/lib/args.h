#include "client/lib/encoding/args.h"
