// Between images and real directories. Errors throw std::system_error.
#pragma once

#include <string>

#include "faults/image.h"

namespace unplug::faults {

// The files under a directory, mapped and not copied: they must not change while the image or a
// copy of it lives.
Image MapDirectory(const std::string& path);

// Lays the image out in an empty directory.
void WriteDirectory(const Image& image, const std::string& path);

}  // namespace unplug::faults
