// Files and the standard streams, as COPY and scripts read and write them. Errors throw
// engine::Error.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "engine/copy/input_window.h"

namespace unplug::cli {

using FilePtr = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Reads a file or standard input. A read returns what a pipe has, without waiting for more.
class FileInput final : public engine::CopyInput {
 public:
  // Opens a file to read. An empty path means standard input.
  explicit FileInput(const std::string& path);
  size_t Read(format::MutableBytes into) override;
  void Seek(uint64_t offset);

 private:
  std::string name_;
  FilePtr file_;
};

// Standard input, for one COPY or script after another. No read goes past a line of only \. so
// that what follows it is left for the next reader.
class StandardInput {
 public:
  std::unique_ptr<engine::CopyInput> Reader();

 private:
  class UpToMarker;
  FileInput file_{""};
  engine::InputWindow window_{file_};
};

// Puts /dev/null on any of descriptors 0 to 2 that is closed. Otherwise a data file could get that
// number, and what is printed would be written into it.
void ReserveStandardStreams();

class FileOutput final : public engine::CopyOutput {
 public:
  // Names a file to write. An empty path means standard output. A file is emptied only at the first
  // write, so a statement that is refused leaves it alone.
  explicit FileOutput(std::string path) : path_(std::move(path)) {}
  void Write(std::string_view data) override;

 private:
  std::string path_;
  FilePtr file_{nullptr, nullptr};
};

// Returns a stream of its own on an open descriptor.
FilePtr Duplicate(int descriptor);

// Throws if anything that was printed could not be written.
void FlushStandardOutput();

}  // namespace unplug::cli
