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
// Whether the header and the line pointers keep within the page.
bool HasSoundLayout(Fork fork, Bytes page);

inline Lsn PageLsn(Bytes page) { return Load<Lsn>(page, offsetof(PageHeader, lsn)); }
inline void SetPageLsn(MutableBytes page, Lsn lsn) { Store(page, offsetof(PageHeader, lsn), lsn); }
inline bool IsIndexPage(Bytes page) { return (Load<PageHeader>(page).flags & kPageOfIndex) != 0; }
inline bool IsNewPage(Bytes page) { return Load<uint16_t>(page, offsetof(PageHeader, upper)) == 0; }

}  // namespace unplug::engine
