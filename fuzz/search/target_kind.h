// How the command line finds a target: by name, with its options and its defaults.
#pragma once

#include <functional>
#include <memory>

#include "fuzz/case/options.h"
#include "fuzz/search/generate.h"
#include "fuzz/search/target.h"

namespace unplug::fuzz {

// What a target gets from whoever makes it.
struct TargetContext {
  Monitor monitor;
  size_t jobs = 1;  // for a target that checks states side by side
};

struct TargetKind {
  std::string name;  // for --target, and in cases
  std::vector<std::string>
      operations;  // as in its TargetInfo; a case is read before its target is made
  // Makes the target from the flags' settings, or from a case's. That is quick. Throws BadCase.
  std::function<std::unique_ptr<Target>(const Settings&, const TargetContext&)> make;

  // The rest may be left out.
  FaultLimits defaults = {};
  OptionList options = {};
  // Returns the settings for these flags, with the contents of any files. Throws BadInput.
  std::function<Settings(const Flags&)> settings_of = [](const Flags&) { return Settings(); };
  // Fits a case's settings to this machine. Returns words for what they will run, to end a sentence
  // with, since a case may come from anyone. `records` says whether its run is to be performed,
  // which this sets if the case holds no state.
  std::function<std::string(Settings&, bool& records)> adopt_case = [](Settings&, bool&) {
    return "";
  };
};

}  // namespace unplug::fuzz
