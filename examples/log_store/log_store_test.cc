#include <unplug/gtest.h>

#include "keeps_puts.h"

TEST(LogStore, KeepsPuts) { EXPECT_TRUE(unplug::Holds(KeepsPuts())); }
