#include <unplug/fuzzer.h>

#include "keeps_puts.h"

UNPLUG_FUZZ(KeepsPuts());
