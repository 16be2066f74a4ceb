#pragma once

#include <fstream>
#include <string>

namespace unplug::fuzz {

// Whether a debugger, or any other tracer, is attached to this process.
inline bool IsDebugged() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "TracerPid:") {
  }
  return status >> word && word != "0";
}

}  // namespace unplug::fuzz
