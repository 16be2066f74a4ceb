// Our own files on a real disk. Errors throw std::system_error, unless it says otherwise.
#pragma once

#include <cstdio>
#include <functional>
#include <string>

namespace unplug::fuzz {

// Throws BadInput if the file cannot be read, or is larger than this.
std::string ReadWholeFile(const std::string& path, size_t max_bytes);

// Makes the folder and its parents, durably. Throws BadInput if it cannot be written to.
void PrepareFolder(const std::string& path);

// Makes the folder's names durable.
void SyncFolder(const std::string& path);

// Replaces the file in one step, and durably. Only its owner can read it, since cases and reports
// hold users' data.
void WriteFileAtomically(const std::string& path, std::string_view contents);
void WriteFileAtomically(const std::string& path, const std::function<void(std::FILE*)>& write);

}  // namespace unplug::fuzz
