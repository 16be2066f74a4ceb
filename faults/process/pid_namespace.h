// Namespaces that hold recorded programs, so that CRIU can take them as one tree.
#pragma once

#include <functional>

#include "faults/system/command.h"
#include "faults/system/descriptor.h"

namespace unplug::faults {

// Has its own process numbers, System V objects and /proc. Its first process only sleeps, and is
// the ancestor of all the others, which die with this object. Needs root. Errors throw
// std::runtime_error.
class PidNamespace {
 public:
  // Makes the namespace. The programs will belong to `user`. CRIU makes a directory in `scratch`
  // for a moment.
  PidNamespace(const std::optional<User>& user, const std::string& scratch);
  // Takes over one that CRIU has restored as our child.
  explicit PidNamespace(pid_t first);
  PidNamespace(const PidNamespace&) = delete;
  PidNamespace& operator=(const PidNamespace&) = delete;
  ~PidNamespace();

  // Returns its first process. All process numbers are as we see them.
  pid_t first() const { return first_; }
  // Returns all its other processes, with their threads.
  std::vector<pid_t> Tasks() const;
  // Returns the number by which a task knows itself.
  static pid_t InnerNumber(pid_t task);

  // Runs `main`, which must not return, in a new child of the first process.
  pid_t Fork(const std::function<void()>& main) const;
  // For a new process. Returns whether it now sees the files as the enclosed ones do.
  bool EnterMounts() const;
  // Mounts the namespace's own /proc. CRIU needs to see our /proc, so the PID namespace's own is
  // taken away while it works.
  void MountProc() const;
  void UnmountProc() const;

 private:
  void Watch();

  pid_t first_ = 0;
  Descriptor handle_;
};

// Both are for a new process, and return whether they have worked.
// Gives it a copy of the mounts that changes no other.
bool KeepMountsApart();
// Becomes the user. It keeps root's capabilities, also in the next program.
bool BecomeWithCapabilities(const User& user);

}  // namespace unplug::faults
