// Reads a data directory's files straight from an image.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "engine/format/control.h"
#include "faults/model/entry.h"
#include "faults/model/image.h"
#include "oracle/violation.h"

namespace unplug::oracle {

uint32_t Crc(Bytes first, Bytes second);

// Reads the control file, or returns nothing if it is missing, damaged or of an unknown version.
std::optional<Control> ReadControl(const faults::FileContent* file);

// Returns the pages of a visibility map that cover so many blocks.
inline BlockNumber VisibilityBlocksFor(const Geometry& geometry, BlockNumber blocks) {
  const uint64_t bits = geometry.visibility_bits;
  return static_cast<BlockNumber>((Raw(blocks) + bits - 1) / bits);
}

// Returns a path without its directory.
inline std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// A page whose header a write covers.
struct WrittenPage {
  SegmentName segment;
  uint32_t index;  // in the segment
  Lsn lsn;
  uint32_t life;
};
// Returns the pages with an LSN in a write to the file of this name.
std::vector<WrittenPage> LoggedPagesOf(const faults::Entry& write, std::string_view file);

// Returns the files of the physical log that a recovery with this control file goes by.
std::set<PhysicalLogName> PhysicalLogFiles(const faults::Image& image, const Control& control);

// Returns the pages that the control file's inventory has, each with a salt of zero. Throws if the
// image does not hold that inventory whole, or if that requires a page to be newer than the redo
// point.
std::vector<PageId> InventoriedPages(const faults::Image& image, const Control& control);

bool HasCommitBit(const faults::FileContent& commit_log, const Geometry& geometry, TxnId txn);

// Reads the relations' pages and the commit log of an image, which must outlive it, unchanged.
class DataFiles {
 public:
  using PageBlocks = std::array<faults::Block, kPageBytes / faults::kBlockBytes>;

  DataFiles(const faults::Image& image, const Control& control);

  const Geometry& geometry() const { return control_.geometry; }

  bool HasFiles(uint32_t relation) const { return forks_.contains({relation, Fork::kMain}); }
  // Returns the number of blocks. A partial last block counts.
  BlockNumber Size(uint32_t relation, Fork fork) const;
  // Returns the blocks of a page. What is missing is zeros.
  PageBlocks BlocksOf(const PageId& page) const;
  uint8_t ByteOf(const PageId& page, size_t offset) const;
  // Returns the page's LSN, which is zero for a new or missing page.
  Lsn LsnOf(const PageId& page) const;

  // Whether `txn` has committed, by the commit log pages that the control file vouches for.
  bool IsCommitted(TxnId txn) const;

 private:
  const Control control_;
  const faults::FileContent* commit_log_;
  std::map<std::pair<uint32_t, Fork>, std::map<uint32_t, const faults::FileContent*>> forks_;
};

}  // namespace unplug::oracle
