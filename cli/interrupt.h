// Ctrl-C, SIGTERM and a hang-up, for commands that have something to write before they end.
#pragma once

#include <chrono>

#include "fuzz/search/run_shrinker.h"

namespace unplug::cli {

void CatchInterrupts();
bool Interrupted();

// Returns a budget that lasts for this long from now, or until an interrupt.
fuzz::ShrinkBudget ShrinkBudgetOf(std::chrono::duration<double> time);

}  // namespace unplug::cli
