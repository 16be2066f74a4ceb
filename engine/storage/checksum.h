// CRC32C, and the checksums of pages.
#pragma once

#include "engine/env/env.h"
#include "engine/format/page.h"

namespace unplug::engine {

uint32_t Crc32c(Bytes bytes, uint32_t crc = kCrcStart);

// Puts the checksum into a page that is about to be written. A new page stays all zeros.
void SealPage(const PageId& id, MutableBytes page);

// Whether a page from disk is new, or has the right checksum and a sound layout.
bool IsSoundPage(const PageId& id, Bytes page);

}  // namespace unplug::engine
