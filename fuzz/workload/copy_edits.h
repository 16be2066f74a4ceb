// What becomes of COPY's data on its way: harmless changes, and flaws.
#pragma once

#include "fuzz/workload/copy_data.h"

namespace unplug::fuzz {

// Saves it as another program might have. The rows stay the same.
void Resave(CopyData& data, faults::Random& random);

// Adds something that COPY must refuse, and describes it in `data.flaw`.
void Spoil(CopyData& data, faults::Random& random);

}  // namespace unplug::fuzz
