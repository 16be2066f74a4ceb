// A program to start, and all that it starts with.
#pragma once

#include <sys/types.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace unplug::faults {

struct User {
  std::string name;
  std::string home;
  uid_t id = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

// Finds a user by name or number. Nothing if there is no such user.
std::optional<User> FindUser(const std::string& name);

// Returns the path of a program on the PATH, or nothing.
std::optional<std::string> FindOnPath(const std::string& name);

struct Command {
  // The shell finds its directory by itself. Given one, it would look at its status.
  static Command Shell(const std::string& words) {
    return {"/bin/sh", {"sh", "-c", words}, {{"PWD", ""}}};
  }

  std::string program;  // a path
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // beside our own
};

inline constexpr const char* kMainDisk = "main";

// Where and as whom commands run.
struct ExecContext {
  std::optional<uid_t> owner() const { return user ? std::optional(user->id) : std::nullopt; }

  std::string working_directory() const {
    return has_disks ? directory + '/' + kMainDisk : directory;
  }

  std::string directory;
  std::optional<User> user;
  std::map<std::string, std::string> environment;
  // Each directory in `directory` then stands for a disk of its own, and commands run in the main
  // one.
  bool has_disks = false;
  // They stay in our session and process group, and ignore the signals that we were told to.
  bool is_attached = false;
};

// For standard input, output and error.
using Streams = std::array<int, 3>;

// Does beforehand all that takes memory, so that its calls are safe after vfork.
class Launch {
 public:
  // Prepares the start of a program. The arguments outlive this object.
  Launch(const Command& command, const ExecContext& exec_context, Streams streams);

  // Both are for a new process, which they end with status 127 if they fail. The first gives it a
  // session of its own and default signals, unless it is attached; its streams, its directory and
  // its user.
  void Settle() const;
  [[noreturn]] void Execute() const;
  [[noreturn]] static void Fail(const char* action);

 private:
  const Command& command_;
  const ExecContext& exec_context_;
  Streams streams_;
  std::string directory_;
  std::vector<std::string> variables_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
};

// Returns words for a status of waitpid: "exited with status 1", or "died of a signal: Aborted".
std::string DescribeStatus(int status);

}  // namespace unplug::faults
