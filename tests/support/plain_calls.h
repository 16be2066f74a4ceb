// For the small programs that unplug's tests record. Any call that fails ends the program.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace unplug::testing {

template <typename Result>
Result Must(Result result) {
  if (result >= 0) return result;
  std::perror("a call has failed");
  std::_Exit(9);
}

inline int Open(const std::string& path, int flags = 0, mode_t mode = 0644) {
  return Must(open(path.c_str(), O_RDWR | O_CREAT | flags, mode));
}
inline void Write(int file, const std::string& bytes) {
  for (size_t done = 0; done < bytes.size();)
    done += Must(write(file, &bytes[done], bytes.size() - done));
}
inline void SyncDirectory(const char* path = ".") { Must(fsync(open(path, O_RDONLY))); }
inline void Promise(const std::string& words) { Write(STDOUT_FILENO, words + '\n'); }

// Runs the program that the first argument names. Any second argument asks for its fixed twin.
inline int RunNamed(const std::map<std::string, void (*)(bool)>& programs, int argc, char** argv) {
  const auto program = programs.find(argc > 1 ? argv[1] : "");
  if (program == programs.end()) {
    std::fputs("there is no such program\n", stderr);
    return 2;
  }
  program->second(argc > 2);
  return 0;
}

}  // namespace unplug::testing
