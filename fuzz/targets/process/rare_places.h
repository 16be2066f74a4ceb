// Aims crashes at the things that a program does seldom. A life has room for few crashes, and its
// points are nearly all like those of the lives before.
#pragma once

#include "faults/model/hash.h"
#include "faults/process/recording.h"

namespace unplug::fuzz {

// Returns a file's path without its numbers.
std::string KindOfFile(std::string path);

struct CrashPlace {
  // What has just happened, such as a kind of call on a kind of file.
  std::string words;
  faults::StackId stack{};  // only of a stall or an error

  friend auto operator<=>(const CrashPlace&, const CrashPlace&) = default;
};
using CrashPlaces = std::map<CrashPlace, std::vector<faults::Sequence>>;

// How often a worker has crashed at each place, or has had a call fail there.
struct Visits {
  std::map<CrashPlace, uint64_t> of_place;
  uint64_t lives = 0;
};

// Returns so many points: at the places with the words of the `aim` if there are any, and else at
// the places with the fewest `visits`, which this counts. A life with rare places gets up to three
// times as many, since another that has them may be long in coming.
std::vector<faults::Sequence> ChoosePoints(const CrashPlaces& places, size_t count,
                                           const std::optional<std::string>& aim,
                                           faults::Random random, Visits& visits);

// Returns the words of the first place that has this point.
std::optional<std::string> AimAt(const CrashPlaces& places, faults::Sequence point);

}  // namespace unplug::fuzz
