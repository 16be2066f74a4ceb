// Files and the standard streams, as COPY and scripts read and write them. Errors throw
// engine::Error.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "engine/copy/copy_options.h"

namespace unplug::cli {

using FilePtr = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Returns what a pipe has, without waiting for more.
class FileInput final : public engine::CopyInput {
 public:
  // An empty path means standard input.
  explicit FileInput(const std::string& path);
  size_t Read(format::MutableBytes into) override;

 private:
  std::string name_;
  FilePtr file_;
};

class FileOutput final : public engine::CopyOutput {
 public:
  // An empty path means standard output. A file is emptied only at the first write, so a statement
  // that is refused leaves it alone.
  explicit FileOutput(std::string path) : path_(std::move(path)) {}
  void Write(std::string_view data) override;

 private:
  std::string path_;
  FilePtr file_{nullptr, nullptr};
};

// Throws if anything that was printed could not be written.
void FlushStandardOutput();

// Replaces the file in one step, and durably.
void WriteFileAtomically(const std::string& path, std::string_view contents);

}  // namespace unplug::cli
