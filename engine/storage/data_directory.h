// Env's file calls, made whole: short and interrupted calls are repeated, failures become errors
// that name the file, and a failed sync stops the engine.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/env/env.h"
#include "engine/storage/halt.h"

namespace unplug::engine {

class DiskFile;

// Hears of damage that would otherwise be thrown. The engine then goes on as well as it can, and
// writes what it makes of the files over them. So this is only for a copy of a directory.
using DamageListener = std::function<void(const Error& damage)>;

// These end the message of each kCorrupt error; but a salvage needs the control file.
inline constexpr std::string_view kAdviceToRestore = "; restore the directory from a backup";
inline constexpr std::string_view kAdviceToSalvage =
    ", or copy what is left with unplug engine salvage";

// Shared by all of one engine's subsystems, and outlives them.
class DataDirectory {
 public:
  explicit DataDirectory(Env& env, DamageListener on_damage = {})
      : env_(env), halt_(env), on_damage_(std::move(on_damage)) {}

  Env& env() const { return env_; }
  Halt& halt() { return halt_; }

  std::optional<DiskFile> OpenIfPresent(const std::string& path);
  // Opens a file that must be there: its absence is corruption.
  DiskFile Open(const std::string& path);
  DiskFile OpenOrCreate(const std::string& path, Where where = Where::current());

  void EnsureDirectory(const std::string& path, Where where = Where::current());
  // Returns the directory's names, sorted.
  std::vector<std::string> List(const std::string& path);
  void RemoveIfPresent(const std::string& path, Where where = Where::current());
  void SyncDirectory(const std::string& path, const char* site, Where where = Where::current());
  // Renames within `directory`, and makes the new name durable.
  void RenameDurably(const std::string& directory, const std::string& from, const std::string& to,
                     const char* site, Where where = Where::current());

  // Returns the error for bad bytes in a file.
  Error Corruption(const std::string& path, std::string_view problem) const;
  // Throws the error, unless there is a listener. The caller then works around the damage.
  void Refuse(const Error& damage) const;
  bool has_damage_listener() const { return on_damage_ != nullptr; }

 private:
  friend class DiskFile;

  // Repeats `call` while it is interrupted. Returns a result of -`tolerated`; throws on others.
  template <typename Call>
  IoResult Perform(const char* action, const std::string& path, int tolerated, const Call& call);
  template <typename Call>
  void PerformSync(const std::string& path, const Call& call);

  Env& env_;
  Halt halt_;
  const DamageListener on_damage_;
};

// An open file. Safe to use from several tasks at once, except that syncs must take turns.
class DiskFile {
 public:
  DiskFile(DataDirectory& directory, std::string path, std::unique_ptr<File> file)
      : directory_(&directory), path_(std::move(path)), file_(std::move(file)) {}

  // Returns the bytes read, which are fewer than asked only at the end of the file.
  size_t Read(uint64_t offset, MutableBytes into) const;
  void Write(uint64_t offset, Bytes data, Where where = Where::current()) const;
  void WriteZeros(uint64_t offset, uint64_t length, Where where = Where::current()) const;
  // Lengthens the file, and returns false if the file system has no fallocate.
  bool TryAllocate(uint64_t offset, uint64_t length, Where where = Where::current()) const;
  void Truncate(uint64_t length, Where where = Where::current()) const;
  uint64_t Size() const;
  void StartWriteback(uint64_t offset, uint64_t length) const {
    file_->StartWriteback(offset, length);
  }
  void Sync(const char* site, Where where = Where::current()) const;

 private:
  template <typename Call>
  void WriteAll(uint64_t length, const Call& write_from) const;

  DataDirectory* directory_;
  std::string path_;
  std::unique_ptr<File> file_;
};

}  // namespace unplug::engine
