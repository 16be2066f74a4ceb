// What all pages with a header have in common.
#pragma once

#include "engine/env/env.h"
#include "engine/format/page.h"

namespace unplug::engine {

// Whether the header and the line pointers keep within the page.
bool HasSoundLayout(Fork fork, Bytes page);

inline Lsn PageLsn(Bytes page) { return Load<Lsn>(page, offsetof(PageHeader, lsn)); }
inline void SetPageLsn(MutableBytes page, Lsn lsn) { Store(page, offsetof(PageHeader, lsn), lsn); }
inline bool IsIndexPage(Bytes page) { return (Load<PageHeader>(page).flags & kPageOfIndex) != 0; }
inline bool IsNewPage(Bytes page) { return Load<uint16_t>(page, offsetof(PageHeader, upper)) == 0; }

}  // namespace unplug::engine
