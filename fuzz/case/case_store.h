// Cases as files, each with the script and the attachment that may lie beside it.
#pragma once

#include <string>
#include <vector>

#include "fuzz/case/case_file.h"

namespace unplug::fuzz {

// Returns the path of the file for one of kSettingsBeside.
std::string PathBeside(const std::string& case_path, const std::string& setting);
// Writes those that the settings have. Throws std::system_error.
void WriteFilesBeside(const std::string& case_path, const Settings& settings);

// Writes the case last, so that it never names a file that is not there. Throws std::system_error.
void WriteCase(const std::string& path, Case saved, const std::vector<std::string>& operations);

// Opens the attachment of the case at this path. Leaves it null if it is missing or another case's.
void OpenAttachment(const std::string& path, Case& saved);

// Copies a case with all that lies beside it. Throws as ReadWholeFile and WriteCase do.
void CopyCase(const std::string& from, const std::string& to);

// Writes the whole open file to that path, atomically.
void CopyFile(const faults::Descriptor& from, const std::string& to);

}  // namespace unplug::fuzz
