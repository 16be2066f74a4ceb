// An archive as lines of base64, for a case file.
#pragma once

#include <string>

namespace unplug::fuzz {

// Both take an open file.
std::string EncodeArchive(int file);
// What is no base64 is dropped, which the archive's checksum then shows.
void DecodeArchive(const std::string& text, int file);

}  // namespace unplug::fuzz
