// What shows the failure of a saved state to someone who has no unplug.
#pragma once

#include <map>
#include <string>

#include "faults/model/image.h"

namespace unplug::fuzz {

struct Demonstration {
  faults::Image failing;
  faults::Image sound;  // files that have had no crash, on which the judge passes
  // The judge's scripts and their data, by name. cli/templates/bundle/judge.sh says what each is.
  std::map<std::string, std::string> files;
};

}  // namespace unplug::fuzz
