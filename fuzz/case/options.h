// What a user can set. Each option is declared once; its flag, its key in a scenario file, its
// stored form and the check for conflicts all follow from that.
#pragma once

#include <string>
#include <vector>

#include "fuzz/case/case_file.h"

namespace unplug::fuzz {

struct Option {
  enum class Type : uint8_t {
    kSwitch,
    kText,
    kNames,  // with commas between them; a scenario may give a list
    kShell,  // a line for sh -c; a scenario may give its words
    kList,   // the flag may be repeated
    kWords,  // of a command; a scenario may give a line for sh -c
    kLists,  // a scenario's table of lists; its items are NAME=VALUE
  };
  enum Trait : uint16_t {
    kDecidesRuns = 1 << 0,    // shards must agree on it, and a resume cannot change it
    kShown = 1 << 1,          // in the command that a report shows, as are those that decide runs
    kNotStored = 1 << 2,      // a resume does not take it from the earlier start
    kOverridesCase = 1 << 3,  // replay and shrink take it, in place of the case's own
    kNoFlag = 1 << 4,         // only a scenario file has it
    kMayBeEmpty = 1 << 5,
    kNotForReplay = 1 << 6,   // it steers a search, and means nothing for one seed
    kMayBeSwitch = 1 << 7,    // a scenario may give true or false in place of a value
    kIsOnByDefault = 1 << 8,  // of a switch, which only a scenario can turn off
  };

  bool Has(Trait trait) const { return (traits & trait) != 0; }

  std::string name;  // without the dashes
  Type type = Type::kSwitch;
  std::string value_name;  // such as DIR
  std::string help;
  int traits = 0;
  std::string needs = {};     // another option, without which it means nothing
  std::string excludes = {};  // another option, whose place it takes
  // If it names a file: the setting that holds the file's contents, and the stored flag that holds
  // their digest. The file may lie elsewhere on another machine, or may have changed where it lies.
  std::string contents_setting = {};
  std::string digest_flag = {};
};
using OptionList = std::vector<Option>;

// The value of a switch that is given.
inline constexpr const char* kSwitchedOn = "yes";
// That of one that is on by default, and has been turned off.
inline constexpr const char* kSwitchedOff = "no";

// The options' values by name, as the user gave them. An empty one stands for the default.
using Flags = Settings;

inline bool IsGiven(const Flags& flags, const std::string& name) {
  return !SettingOf(flags, name).empty();
}

// These two convert the items of a kList or a kWords option from and to its value.
std::vector<std::string> ItemsOf(const Flags& flags, const std::string& name);
std::string ValueOfItems(Option::Type type, const std::vector<std::string>& items);

// Gives `flags` whatever they lack from `other`. Lists add up.
void FillFlags(const OptionList& options, const Flags& other, Flags& flags);

// Throws BadInput if an option lacks the one that it needs, or stands beside one that it excludes.
void RefuseConflicts(const OptionList& options, const Flags& flags);

// Returns the flags that decide runs or are shown, as a shell takes them, with a space before each.
std::string FlagsAsWords(const OptionList& options, const Flags& flags);

}  // namespace unplug::fuzz
