// Our own files on a real disk. Errors throw std::system_error, unless it says otherwise.
#pragma once

#include <cstdio>
#include <functional>
#include <string>

namespace unplug::fuzz {

// Returns the file's bytes. Throws BadInput if it cannot be read, or is larger than this.
std::string ReadWholeFile(const std::string& path, size_t max_bytes);

// Returns the same without a byte-order mark. Throws BadInput also for UTF-16.
std::string ReadTextFile(const std::string& path, size_t max_bytes);

// Makes the directory and its parents, durably. Throws BadInput if it cannot be written to.
void PrepareDirectory(const std::string& path);

// Makes the directory's names durable.
void SyncDirectory(const std::string& path);

// Replaces the file in one step, and durably. Only its owner can read it, since cases and reports
// hold users' data.
void WriteFileAtomically(const std::string& path, std::string_view contents);
void WriteFileAtomically(const std::string& path, const std::function<void(std::FILE*)>& write);

}  // namespace unplug::fuzz
