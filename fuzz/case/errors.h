// The errors for which a command exits 2.
#pragma once

#include <stdexcept>

namespace unplug::fuzz {

// A flag, an option or a file of the user's is at fault.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The same for a case, or for the settings that one would hold. The catcher adds the file's name.
class BadCase : public BadInput {
 public:
  using BadInput::BadInput;
};

}  // namespace unplug::fuzz
